/* What the threads did with their time in a run, and in each of its stages: all that is needed to say why
 * more of them do not help. */
#pragma once
#include "profile/profile.h"

/* All in seconds. Work is CPU time apart from synchronization. */
enum use {
    USE_ELAPSED, /* in which any thread was in it */
    USE_WORK,
    USE_MEMORY, /* the part of the work that waits for memory, or copies it */
    USE_KERNEL,
    USE_SOLO,    /* the part in stretches in which no other thread worked */
    USE_BUSIEST, /* the part on the thread that worked most */
    USE_POOLED,  /* the part in a pool's jobs */
    USE_BUSIEST_POOLED,
    USE_QUEUED, /* waiting for a CPU */
    /* These are wall time, as in the findings. */
    USE_UNEVEN,
    USE_LOCKED,
    USE_FALSELY_SHARED,
    USE_OUTSIDE,
    USE_COUNT,
};

struct thread_use {
    double seconds[USE_COUNT];
};

/* One for each stage, and in place of stage 0 the whole run's. The caller frees them. */
struct thread_use *find_thread_use(const struct profile *profile);

/* The most threads that had or wanted a CPU at once, for more than a moment. */
size_t count_working_threads(const struct profile *profile);
