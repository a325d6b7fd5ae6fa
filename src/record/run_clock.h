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
    bool is_held; /* it stands at `paused_at_ns`, while threads are still or already looked at */
};

static inline uint64_t run_time(const struct run_clock *clock, uint64_t time_ns) {
    if ((clock->is_paused || clock->is_held) && time_ns > clock->paused_at_ns)
        time_ns = clock->paused_at_ns;
    return elapsed_ns(clock->origin_ns, time_ns > clock->resumed_at_ns ? time_ns : clock->resumed_at_ns);
}

static inline bool run_clock_was_running(const struct run_clock *clock, uint64_t time_ns) {
    return time_ns >= clock->resumed_at_ns &&
           (!(clock->is_paused || clock->is_held) || time_ns <= clock->paused_at_ns);
}

/* Until the next pause or resumption. */
static inline void run_clock_hold(struct run_clock *clock, uint64_t time_ns) {
    clock->paused_at_ns = clock->is_paused ? clock->paused_at_ns : time_ns;
    clock->is_paused = false;
    clock->is_held = true;
}

static inline void run_clock_pause(struct run_clock *clock, uint64_t time_ns) {
    clock->paused_at_ns = clock->is_held ? clock->paused_at_ns : time_ns;
    clock->is_paused = true;
    clock->is_held = false;
}

static inline void run_clock_resume(struct run_clock *clock, uint64_t time_ns) {
    clock->origin_ns += time_ns - clock->paused_at_ns;
    clock->paused_ns += time_ns - clock->paused_at_ns;
    clock->resumed_at_ns = time_ns;
    clock->is_paused = clock->is_held = false;
}
