/* Has the kernel signal each busy thread of a Python process at the full rate, so that its agent can sample
 * it.
 *
 * A perf sample cannot hold Python frames, and the agent's own timer is only as fine as the kernel's tick. A
 * pacer is a perf event on the thread's user time, so its signal interrupts no call. The descriptor is ours,
 * and so the signals end with us. They also end at an exec, after which nothing would catch them, and when
 * the thread leaves a thousand unanswered: the kernel turns a full queue of them into a deadly SIGIO. */
#pragma once
#include "record/tasks.h"

struct pacer {
    int fd; /* -1 if it was refused */
    pid_t tid;
    uint64_t lane, stamp;
    uint64_t granted; /* signals, counted as the agent counts them */
};

struct pacers {
    uint64_t period_ns; /* 0 if there are to be none */
    bool is_paused, has_warned;
    struct map by_lane;
};

void pacers_deinit(struct pacers *pacers);
/* At each sample of user time from an agent, which has had so many signals. */
void pacers_on_sample(struct pacers *pacers, const struct tasks *tasks, const struct thread *thread,
                      uint64_t signals);
void pacers_set_paused(struct pacers *pacers, bool is_paused);
/* Closes those whose threads have ended, or left the agent's care. */
void pacers_tend(struct pacers *pacers, const struct tasks *tasks);
