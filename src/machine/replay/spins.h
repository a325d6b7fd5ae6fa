/* Tells a loop that only waits from one that works, by its rounds from the sampled instruction back to it.
 *
 * The memory is newer than the sample, so a lock may look taken because this very thread has taken it since.
 * Hence the sample's own registers have to be those of a failed attempt, or it has to reach a pause
 * without a guess. */
#pragma once
#include "machine/replay/emulator.h"

struct spin_round {
    size_t steps;
    bool reads, pauses, is_uncertain;
    bool writes; /* other than to the stack or atomically */
};

/* Starts as all zeroes. */
struct spin_watch {
    struct spin_round round;
    unsigned round_count, pausing_count;
    uint64_t state_hash;
    bool has_paused, guessed_before_pausing;
};

void spin_watch_touch(struct spin_watch *watch, const struct touch *touch);
void spin_watch_step(struct spin_watch *watch, const struct emulated_operation *operation,
                     enum outcome outcome);
/* At the end of each round. */
bool spin_watch_round(struct spin_watch *watch, const struct emulator *emulator);

/* Whether the thread has just paused in a loop. This holds even if the wait is over by now. */
bool spin_has_just_paused(struct emulator *emulator);
