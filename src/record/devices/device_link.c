#include "record/devices/device_link.h"

#include "base/file.h"
#include "record/own_libraries.h"
#include "record/shared_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEADER_SIZE offsetof(struct device_rings, rings)

void device_link_open(struct channel *channel, struct recorder *recorder, struct device_link *link) {
    *link = (struct device_link){channel, .fd = -1, .layer_fd = -1, .frames = {recorder}};
    device_log_init(recorder, &link->log);
    if (channel)
        link->shared = shared_memory_create("whyslow-devices", sizeof *link->shared, HEADER_SIZE, &link->fd);
    if (!link->shared)
        return;
    snprintf(channel->devices_path, sizeof channel->devices_path, "/proc/%d/fd/%d", getpid(), link->fd);
    link->layer_fd = open_own_library("libwhyslow-opencl.so", channel->opencl_layer_path,
                                      sizeof channel->opencl_layer_path);
}

static off_t offset_of_ring(size_t index) {
    return (off_t)(HEADER_SIZE + index * sizeof(struct device_ring));
}

/* Returns how many of its commands never ended. */
static uint64_t close_reader(struct device_link *link, size_t index) {
    struct ring_reader *reader = link->readers[index];
    if (!reader)
        return 0;
    uint64_t unfinished = commands_deinit(&reader->commands);
    frame_log_flush(&link->frames, &reader->frames);
    munmap(reader->ring, sizeof *reader->ring);
    ARRAY_FREE(reader->sites);
    ARRAY_FREE(reader->device_ids);
    map_deinit(&reader->devices);
    free(reader);
    link->readers[index] = NULL;
    return unfinished;
}

void device_link_close(struct device_link *link) {
    if (!link->log.recorder)
        return;
    device_link_finish(link, false);
    device_log_deinit(&link->log);
    map_deinit(&link->operation_ids);
    ARRAY_FREE(link->frames.swaps);
    if (link->shared)
        munmap(link->shared, HEADER_SIZE);
    close_fd(&link->fd);
    close_fd(&link->layer_fd);
    *link = (struct device_link){0};
}

static struct ring_reader *reader_for(struct device_link *link, uint64_t index, pid_t pid) {
    if (!link->shared || index >= DEVICE_RING_COUNT ||
        __atomic_load_n(&link->shared->owners[index], __ATOMIC_RELAXED) != pid)
        return NULL;
    if (!link->readers[index]) {
        struct device_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, link->fd,
                                        offset_of_ring((size_t)index));
        if (ring == MAP_FAILED)
            return NULL;
        link->readers[index] = NEW(struct ring_reader);
        *link->readers[index] = (struct ring_reader){pid, ring, .commands = {&link->log, &link->troubles}};
    }
    return link->readers[index]->pid == pid ? link->readers[index] : NULL;
}

bool device_link_on_message(struct device_link *link, struct thread *thread, const struct message *message) {
    struct ring_reader *reader = reader_for(link, message->values[0], message->pid);
    struct span body = {message->body, message->body_size};
    uint64_t id = message->values[1];
    return reader && id &&
           (message->kind == MESSAGE_DEVICE_QUEUE ? describe_queue(link, reader, id, body)
            : message->kind == MESSAGE_DEVICE_OPERATION
                ? describe_operation(link, reader, id, body)
                : describe_site(link->log.recorder, reader, thread, id, body));
}

static void deliver(struct device_link *link, struct ring_reader *reader, const struct device_note *note) {
    const struct recorder *recorder = link->log.recorder;
    if (note->kind == DEVICE_FINISHED) {
        commands_on_end(&reader->commands, note);
    } else if (note->kind >= DEVICE_FRAME_COUNTS) {
        frame_log_on_note(&link->frames, &reader->frames, reader->pid, note);
    } else if (note->kind == DEVICE_NEEDS) {
        commands_on_need(&reader->commands, note);
    } else if (note->kind == DEVICE_CALLED && run_clock_was_running(&recorder->clock, note->call.start_ns)) {
        const struct thread *thread = map_pointer(&recorder->tasks.threads, note->call.tid);
        commands_on_call(&reader->commands, note, thread ? (uint32_t)thread->lane.id : 0,
                         stack_of_site(reader, note->call.site));
    }
}

static size_t read_ring(struct device_link *link, struct ring_reader *reader, uint64_t until_ns) {
    struct device_ring *ring = reader->ring;
    uint64_t written = __atomic_load_n(&ring->written, __ATOMIC_ACQUIRE), now = now_ns(),
             first = reader->read;
    for (; reader->read != written && reader->read - first < NOTES_IN_RING; reader->read++) {
        struct device_note note = ring->notes[reader->read % NOTES_IN_RING];
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (note.time_ns >= until_ns && note.time_ns <= now)
            break;
        __atomic_store_n(&ring->read, reader->read + 1, __ATOMIC_RELEASE);
        if (note.time_ns <= now)
            deliver(link, reader, &note);
    }
    uint64_t dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED);
    link->troubles.dropped_notes += LESSER(dropped - reader->dropped, UINT32_MAX);
    reader->dropped = dropped;
    commands_settle(&reader->commands, LESSER(until_ns, now));
    return (size_t)(reader->read - first);
}

size_t device_link_drain(struct device_link *link, uint64_t until_ns) {
    size_t count = 0;
    for (size_t index = 0; index < DEVICE_RING_COUNT; index++)
        if (link->readers[index])
            count += read_ring(link, link->readers[index], until_ns);
    return count;
}

/* A process is forgotten only well after its end, so its ring has been read by then. */
void device_link_tend(struct device_link *link, uint64_t time_ns) {
    for (size_t index = 0; index < DEVICE_RING_COUNT; index++) {
        struct ring_reader *reader = link->readers[index];
        if (reader)
            frame_log_flush(&link->frames, &reader->frames);
        if (!reader || map_pointer(&link->log.recorder->tasks.processes, (uint64_t)reader->pid))
            continue;
        link->troubles.unfinished += close_reader(link, index);
        if (!fallocate(link->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_of_ring(index),
                       sizeof(struct device_ring)))
            __atomic_store_n(&link->shared->owners[index], 0, __ATOMIC_RELEASE);
    }
    device_log_flush(&link->log, time_ns);
}

void device_link_settle(struct device_link *link) {
    for (size_t index = 0; index < DEVICE_RING_COUNT; index++)
        if (link->readers[index])
            commands_settle(&link->readers[index]->commands, NEVER);
    device_log_flush(&link->log, NEVER);
}

void device_link_finish(struct device_link *link, bool has_program_ended) {
    for (size_t index = 0; index < DEVICE_RING_COUNT; index++)
        *(has_program_ended ? &link->troubles.unfinished : &link->troubles.cut_off) +=
            close_reader(link, index);
    device_log_flush(&link->log, NEVER);
}
