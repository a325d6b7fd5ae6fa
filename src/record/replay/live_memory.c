#include "record/replay/live_memory.h"

enum { UNREADABLE_BLOCK = MAX_LIVE_BLOCKS + 1 };

void live_memory_open(struct live_memory *memory, pid_t pid, pid_t tid, uint64_t since_ns) {
    if (!memory->blocks) {
        memory->blocks = allocate_zeroed(MAX_LIVE_BLOCKS, LIVE_BLOCK);
        memory->pages = live_pages_create();
    }
    memory->block_count = 0;
    map_empty(&memory->block_positions);
    live_pages_open(memory->pages, pid, tid, since_ns);
}

void live_memory_deinit(struct live_memory *memory) {
    if (memory->pages)
        live_pages_destroy(memory->pages);
    map_deinit(&memory->block_positions);
    free(memory->blocks);
}

static const uint8_t *block_at(struct live_memory *memory, uint64_t address) {
    uint32_t position = map_id(&memory->block_positions, address);
    if (!position) {
        if (memory->block_count == MAX_LIVE_BLOCKS)
            return NULL;
        position = live_pages_read(memory->pages, address, memory->blocks[memory->block_count], LIVE_BLOCK)
                       ? (uint32_t)++memory->block_count
                       : UNREADABLE_BLOCK;
        map_put_id(&memory->block_positions, address, position);
    }
    return position == UNREADABLE_BLOCK ? NULL : memory->blocks[position - 1];
}

size_t live_memory_read(struct live_memory *memory, uint64_t address, void *bytes, size_t size) {
    size_t done = 0;
    while (done < size) {
        size_t offset = (address + done) % LIVE_BLOCK, part = LESSER(size - done, LIVE_BLOCK - offset);
        const uint8_t *block = block_at(memory, address + done - offset);
        if (!block)
            break;
        memcpy((uint8_t *)bytes + done, block + offset, part);
        done += part;
    }
    return done;
}
