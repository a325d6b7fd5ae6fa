/* The memory that whyslow.h writes to, and the ticks in which it times. The program can scribble on all of
 * it. */
#pragma once
#include <stdbool.h>

#define WHYSLOW_UNMARKED_
#define WHYSLOW_WARNINGS_
#include <whyslow.h>

#define WHOLE_STAGE_MEMORY WHYSLOW_SIZE_(WHYSLOW_USABLE_BLOCKS_)

struct tick_reading {
    uint64_t ticks, ns;
};

struct stage_memory {
    struct whyslow_shared_ *shared; /* NULL if it could not be made */
    struct whyslow_shared_ *whole;  /* mapped only once a later block is in use */
    int fd;
    char entry[64]; /* for the environment; empty if there is no memory */
    bool has_ticks;
    struct tick_reading first, latest;
    double ns_per_tick;
};

void stage_memory_open(struct stage_memory *memory);
/* Tells the program that nobody is listening any more. */
void stage_memory_close(struct stage_memory *memory);
/* NULL if it cannot be mapped. */
struct whyslow_block_ *stage_memory_block(struct stage_memory *memory, uint32_t index);

/* For stage_memory_open. The second fills in `shared`, and what goes with it. */
bool has_steady_ticks(void);
void stage_memory_share(struct stage_memory *memory);

/* Reads both clocks, so that recent ticks convert to well within a microsecond. */
void stage_memory_calibrate(struct stage_memory *memory);

static inline uint64_t stage_memory_ns(const struct stage_memory *memory, uint64_t ticks) {
    double ns = (double)(int64_t)(ticks - memory->latest.ticks) * memory->ns_per_tick;
    return ns > -1e18 && ns < 1e18 ? memory->latest.ns + (uint64_t)(int64_t)ns : UINT64_MAX;
}
