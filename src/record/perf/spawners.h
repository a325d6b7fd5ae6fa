/* Keeps threads that spawn short-lived tasks from going unsampled.
 *
 * When a CPU passes between two tasks with like events, the kernel saves time by having them trade their
 * events, timers included. A thread that spawns one task after another is so handed a fresh timer each time,
 * and never reaches a sample. An event of its own, which is not inherited, ends the likeness. That is done
 * only where it is needed: without trading, threads that take turns on one CPU can run at half speed. */
#pragma once
#include "base/map.h"

#include <sys/types.h>

struct spawners {
    struct map spawn_counts; /* by thread id, since tasks began to end */
    struct map own_events;   /* by thread id: the descriptor, plus one */
    bool has_seen_exit;
};

void spawners_on_spawn(struct spawners *spawners, pid_t spawner);
void spawners_on_exit(struct spawners *spawners, pid_t tid);
void spawners_deinit(struct spawners *spawners);
