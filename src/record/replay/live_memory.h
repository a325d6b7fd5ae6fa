/* A running program's memory. Each block is read once in a replay, which keeps it the same from one read to
 * the next. */
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "record/replay/live_pages.h"

enum { LIVE_BLOCK = 512, MAX_LIVE_BLOCKS = 192 };

/* All zeroes to begin with. */
struct live_memory {
    struct live_pages *pages;
    struct map block_positions;
    uint8_t (*blocks)[LIVE_BLOCK];
    size_t block_count;
};

/* As live_pages_open. Its pages are closed after use. */
void live_memory_open(struct live_memory *memory, pid_t pid, pid_t tid, uint64_t since_ns);
void live_memory_deinit(struct live_memory *memory);

/* Returns how many bytes could be read. */
size_t live_memory_read(struct live_memory *memory, uint64_t address, void *bytes, size_t size);

static inline bool live_memory_is_spent(const struct live_memory *memory) {
    return memory->block_positions.count >= MAX_LIVE_BLOCKS;
}
