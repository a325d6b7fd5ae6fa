/* Keeps a program that spawns short-lived tasks from being misjudged, in two ways.
 *
 * When a CPU passes between two tasks with like events, the kernel saves time by having them trade their
 * events, timers included. A thread that spawns one task after another is so handed a fresh timer each time,
 * and never reaches a sample. An event of its own, which is not inherited, ends the likeness. That is done
 * only where it is needed: without trading, threads that take turns on one CPU can run at half speed.
 *
 * And each task's first sample comes one period after its start, so like tasks would all be sampled at the
 * same few points of their work. So while tasks come and go, the period that new ones get keeps changing. */
#pragma once
#include "record/perf/events.h"

struct spawners {
    struct map spawn_counts; /* by thread id, since tasks began to end */
    struct map own_events;   /* by thread id: the descriptor, plus one */
    bool has_seen_exit;
    uint64_t spawned_at_ns, varied_at_ns, random_state;
};

/* Also for the seed, whose events have to stay with it. */
void spawners_set_apart(struct spawners *spawners, pid_t tid);
void spawners_on_spawn(struct spawners *spawners, pid_t spawner, uint64_t time_ns);
void spawners_on_exit(struct spawners *spawners, pid_t tid);
void spawners_vary_period(struct spawners *spawners, const struct perf_events *events, uint64_t now);
void spawners_deinit(struct spawners *spawners);
