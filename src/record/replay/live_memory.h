/* Reads a running program's memory so that it cannot tell: only pages that are present, and none of a device.
 * Each block is read once in a replay, which keeps it the same from one read to the next. */
#pragma once
#include "base/cursor.h"
#include "base/map.h"
#include "record/replay/memory_layout.h"

enum { LIVE_BLOCK = 512, MAX_LIVE_BLOCKS = 192 };

/* All zeroes to begin with. */
struct live_memory {
    pid_t tid;
    int pagemap_fd, mem_fd;
    struct memory_layout layout;
    struct map page_kinds, block_positions;
    uint8_t (*blocks)[LIVE_BLOCK];
    size_t block_count;
};

/* As memory_layout_open. */
void live_memory_open(struct live_memory *memory, pid_t pid, pid_t tid, uint64_t since_ns);
void live_memory_close(struct live_memory *memory);
void live_memory_deinit(struct live_memory *memory);

/* Returns how many bytes could be read. */
size_t live_memory_read(struct live_memory *memory, uint64_t address, void *bytes, size_t size);
/* Whether the page is the process's own, as a file's is once it has been written to. */
bool live_memory_is_private(struct live_memory *memory, uint64_t address);

static inline bool live_memory_is_spent(const struct live_memory *memory) {
    return memory->block_positions.count >= MAX_LIVE_BLOCKS;
}
