/* Why more threads do not give their due. */
#pragma once
#include "base/buffer.h"
#include "compare/thread_use.h"

enum scaling_limit {
    LIMIT_NONE,
    LIMIT_SERIAL,
    LIMIT_WAITS,
    LIMIT_IMBALANCE,
    LIMIT_SYNCHRONIZATION,
    LIMIT_BANDWIDTH,
    LIMIT_CORES,
    LIMIT_SLOWER_THREADS,
    LIMIT_BUSY_MACHINE,
};

#define SCALES_WELL 0.8 /* of the ideal speed-up */

struct scaling_point {
    double threads, cpus;
    struct thread_use use; /* in an average run */
};

/* `more` has more threads than `base`, and falls short. Appends the evidence, as a sentence. */
enum scaling_limit find_scaling_limit(const struct scaling_point *base, const struct scaling_point *more,
                                      struct buffer *evidence);

const char *scaling_limit_name(enum scaling_limit limit);
const char *scaling_limit_words(enum scaling_limit limit);
