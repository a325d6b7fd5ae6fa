#include "record/perf/ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool ring_map(int fd, size_t size, struct ring *ring) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *mapped = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapped != MAP_FAILED)
        *ring = (struct ring){.control = mapped, .data = (uint8_t *)mapped + page, .size = size};
    return mapped != MAP_FAILED;
}

void ring_unmap(struct ring *ring) {
    if (ring->control)
        munmap(ring->control, (size_t)sysconf(_SC_PAGESIZE) + ring->size);
    buffer_deinit(&ring->wrapped);
    *ring = (struct ring){0};
}

size_t ring_refresh(struct ring *ring) {
    if (ring->control)
        ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    return (size_t)(ring->head - ring->tail);
}

static struct span bytes_at(struct ring *ring, uint64_t position, size_t size) {
    size_t offset = (size_t)position & (ring->size - 1), before_end = ring->size - offset;
    if (size <= before_end)
        return (struct span){ring->data + offset, size};
    ring->wrapped.count = 0;
    buffer_bytes(&ring->wrapped, ring->data + offset, before_end);
    buffer_bytes(&ring->wrapped, ring->data, size - before_end);
    return buffer_span(&ring->wrapped);
}

const struct ring_record *ring_peek(struct ring *ring) {
    struct ring_record *record = &ring->next;
    if (ring->next_size)
        return record;
    if (ring->head == ring->tail)
        return NULL;
    const size_t header_size = sizeof(struct perf_event_header);
    struct cursor header = cursor_over(bytes_at(ring, ring->tail, header_size));
    record->type = cursor_u32(&header);
    record->misc = cursor_u16(&header);
    uint16_t size = cursor_u16(&header);
    if (size < header_size || size > ring->head - ring->tail) {
        ring->tail = ring->head;
        ring_advance(ring);
        return NULL;
    }
    ring->next_size = size;
    record->body = bytes_at(ring, ring->tail + header_size, size - header_size);
    /* A sample starts with pid, tid and time. Every other record ends with them and an id. */
    struct cursor time =
        cursor_at(record->body, record->type == PERF_RECORD_SAMPLE ? 8 : record->body.size - 16);
    record->time_ns = cursor_u64(&time) + ring->clock_offset_ns;
    return record;
}

void ring_advance(struct ring *ring) {
    ring->tail += ring->next_size;
    ring->next_size = 0;
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
