#include "record/stages/stage_memory.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"

/* A sample stretches the call that it falls in by more than this. */
#define BRIEF MICROSECOND

static struct tick_reading read_clocks(void) {
    struct tick_reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = now_ns(), ticks = whyslow_read_clock_(true), width = now_ns() - before;
        if (width < narrowest)
            best = (struct tick_reading){ticks, before + (narrowest = width) / 2};
    }
    return best;
}

void stage_memory_calibrate(struct stage_memory *memory) {
    if (!memory->has_ticks)
        return;
    memory->latest = read_clocks();
    memory->ns_per_tick = (double)(memory->latest.ns - memory->first.ns) /
                          (double)GREATER(memory->latest.ticks - memory->first.ticks, 1);
}

void stage_memory_open(struct stage_memory *memory) {
    *memory = (struct stage_memory){.fd = -1, .has_ticks = has_steady_ticks(), .ns_per_tick = 1};
    memory->first = memory->has_ticks ? read_clocks() : (struct tick_reading){.ns = now_ns()};
    stage_memory_share(memory);
    struct whyslow_shared_ *shared = memory->shared;
    if (!shared)
        return;
    uint64_t random_state = now_ns();
    shared->magic = WHYSLOW_MAGIC_;
    shared->identity = 1 + (uint32_t)random_below(&random_state, (1 << 20) - 1);
    shared->name_count = WHYSLOW_KINDS_;
    stage_memory_calibrate(memory);
    shared->has_ticks = memory->has_ticks;
    shared->brief_ns = BRIEF;
    shared->brief_ticks = (uint32_t)LESSER(BRIEF / memory->ns_per_tick + 1, 1e6);
}
