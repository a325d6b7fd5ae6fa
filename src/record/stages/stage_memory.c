#include "record/stages/stage_memory.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "record/procfs.h"
#include "record/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* A sample stretches the call that it falls in by more than this. */
#define BRIEF MICROSECOND
#define WHOLE_SIZE WHYSLOW_SIZE_(WHYSLOW_USABLE_BLOCKS_)

/* The kernel drops the TSC from this list once it has seen it stop, drift or differ between CPUs. */
static bool has_steady_ticks(void) {
    AUTO_FREE char *sources =
        read_system_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    return WHYSLOW_READS_TICKS_ && sources &&
           (strstr(sources, "tsc ") || strstr(sources, "arch_sys_counter"));
}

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
    struct whyslow_shared_ *shared = memory->shared =
        procfs_is_ours() ? shared_memory_create("whyslow-stages", WHOLE_SIZE, sizeof *shared, &memory->fd)
                         : NULL;
    if (!shared)
        return;
    snprintf(memory->entry, sizeof memory->entry, WHYSLOW_VARIABLE_ "=/proc/%d/fd/%d", getpid(), memory->fd);
    uint64_t random_state = now_ns();
    shared->magic = WHYSLOW_MAGIC_;
    shared->identity = 1 + (uint32_t)random_below(&random_state, (1 << 20) - 1);
    shared->name_count = WHYSLOW_KINDS_;
    stage_memory_calibrate(memory);
    shared->has_ticks = memory->has_ticks;
    shared->brief_ns = BRIEF;
    shared->brief_ticks = (uint32_t)LESSER(BRIEF / memory->ns_per_tick + 1, 1e6);
}

void stage_memory_close(struct stage_memory *memory) {
    if (memory->shared) {
        WHYSLOW_STORE_(memory->shared->is_dismissed, 1);
        /* A program that runs on keeps its mapping. */
        fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, WHYSLOW_SIZE_(0), WHOLE_SIZE);
        munmap(memory->shared, sizeof *memory->shared);
    }
    if (memory->whole)
        munmap(memory->whole, WHOLE_SIZE);
    close_fd(&memory->fd);
    *memory = (struct stage_memory){.fd = -1};
}

struct whyslow_block_ *stage_memory_block(struct stage_memory *memory, uint32_t index) {
    if (index < WHYSLOW_FIRST_BLOCKS_)
        return &memory->shared->blocks[index];
    if (!memory->whole) {
        void *mapped = mmap(NULL, WHOLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory->fd, 0);
        memory->whole = mapped == MAP_FAILED ? NULL : mapped;
    }
    return memory->whole ? (struct whyslow_block_ *)((char *)memory->whole + WHYSLOW_SIZE_(index)) : NULL;
}
