/* What the threads were doing together, in short slices of the run. It turns thread time into wall time: a
 * second of one of four working threads is a quarter of a second, and a wait costs only while none works. */
#pragma once
#include "profile/profile.h"

/* Each is an average number of threads. The first two include those that wait for a CPU. */
enum tally {
    TALLY_WORKING,
    TALLY_SPINNING,
    TALLY_ON_CPU,
    TALLY_LOCKED_OUT,     /* blocked on a mutex */
    TALLY_IN_DEVICE_CALL, /* and in none of the others */
    TALLY_COUNT,
};

struct wall_time {
    uint64_t start_ns, slice_ns;
    size_t count;
    float (*slices)[TALLY_COUNT];
    const struct profile_sample *samples;
    float *spans_s; /* by sample: how far back from its time it reaches */
};

/* The slices that a sample covers, each with the seconds that it has in it. */
struct slice_walk {
    size_t slice;
    double seconds;
    uint64_t at_ns, end_ns;
};

void wall_time_init(const struct profile *profile, uint64_t period_ns, struct wall_time *wall);
void wall_time_deinit(struct wall_time *wall);

struct slice_walk slice_walk_start(const struct wall_time *wall, const struct profile_sample *sample);
bool slice_walk_next(const struct wall_time *wall, struct slice_walk *walk);
#define EACH_SLICE(walk, wall, sample)                                                                       \
    for (struct slice_walk walk = slice_walk_start(wall, sample); slice_walk_next(wall, &(walk));)

/* `part` is how much of the sample's time counts. */
void wall_time_add(struct wall_time *wall, const struct profile_sample *sample, enum tally tally,
                   double part);
/* Over the sample's time. */
double wall_time_average(const struct wall_time *wall, const struct profile_sample *sample, enum tally tally);

static inline double sample_span_s(const struct wall_time *wall, const struct profile_sample *sample) {
    return wall->spans_s[sample - wall->samples];
}
