/* Chooses which samples to replay. A spot is a piece of code under its nearest callers.
 *
 * Each gets pairs of consecutive samples of one thread, from which a rate can be worked out, at gaps that
 * grow with its count. Time and capture bytes come out of allowances that the run refills, and the second
 * half of each is kept for the spots that are hot at the moment. */
#pragma once
#include "unwind/unwinder.h"

#include <sys/types.h>

enum { PAIRING_SLOTS = 67 }; /* a prime, since Windows counts threads in fours */

struct hot_spot {
    uint64_t samples, due_at, replayed_at;   /* all by its own count */
    uint64_t samples_then, all_samples_then; /* when it was last weighed */
    pid_t replayed_tid, latest_tid;
    bool has_several_threads;
};

/* All zeroes to begin with. */
struct hot_spots {
    struct map positions;
    ARRAY(struct hot_spot) spots;
    uint64_t all_samples, random_state;
    pid_t awaited[PAIRING_SLOTS]; /* threads whose next sample completes a pair */
    uint64_t replay_count, spent_ns, spent_bytes, refilled_at_ns;
};

void hot_spots_deinit(struct hot_spots *spots);

/* For every sample of CPU time. `stack` is NULL if it cannot be replayed. */
bool hot_spots_choose(struct hot_spots *spots, uint64_t time_ns, pid_t tid,
                      const struct unwound_stack *stack);
void hot_spots_charge(struct hot_spots *spots, uint64_t cpu_ns, uint64_t bytes);
