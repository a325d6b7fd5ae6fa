/* The time in a capture. It stands still while recording is paused, so nothing that reads a capture has to
 * know about pauses. */
#pragma once
#include "base/clock.h"

#include <stdbool.h>

struct run_clock {
    uint64_t origin_ns; /* moves forward by the length of each pause */
    uint64_t paused_at_ns, resumed_at_ns;
    uint64_t paused_ns; /* in all */
    bool is_paused;
};

static inline uint64_t run_time(const struct run_clock *clock, uint64_t time_ns) {
    if (clock->is_paused && time_ns > clock->paused_at_ns)
        time_ns = clock->paused_at_ns;
    return elapsed_ns(clock->origin_ns, time_ns > clock->resumed_at_ns ? time_ns : clock->resumed_at_ns);
}

static inline bool run_clock_was_running(const struct run_clock *clock, uint64_t time_ns) {
    return time_ns >= clock->resumed_at_ns && (!clock->is_paused || time_ns <= clock->paused_at_ns);
}

static inline void run_clock_pause(struct run_clock *clock, uint64_t time_ns) {
    clock->paused_at_ns = time_ns;
    clock->is_paused = true;
}

static inline void run_clock_resume(struct run_clock *clock, uint64_t time_ns) {
    clock->origin_ns += time_ns - clock->paused_at_ns;
    clock->paused_ns += time_ns - clock->paused_at_ns;
    clock->resumed_at_ns = time_ns;
    clock->is_paused = false;
}
