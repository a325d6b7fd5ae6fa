/* Decides how much stack the kernel copies with each sample.
 *
 * The large copy completes the most stacks, but fills the ring four times as fast as the small one. Both
 * usually run off the end of the stack, and that page fault adds 2 µs, which matters at high rates; the tiny
 * copy avoids it. A run starts with the large copy, and changes to a lesser one that would have done as well
 * for a while, or when the ring is about to overflow. */
#pragma once
#include "record/perf/events.h"

struct copy_record {
    size_t bytes;           /* 0 if this size is not on offer */
    unsigned streak;        /* samples in a row that fit */
    unsigned streak_needed; /* far longer once the size has turned out too small */
};

struct copy_policy {
    enum copy_size size;
    struct copy_record sizes[COPY_SIZE_COUNT];
    bool ring_is_roomy; /* then only pressure is a reason for the small copy */
    bool prefers_tiny;  /* for its speed */
    bool is_crowded;    /* so many threads want a CPU that the rings will go unread for long */
    bool is_too_small;
    unsigned misfit_count;
    uint64_t relieved_until_ns;
};

struct copy_policy copy_policy_start(const uint32_t bytes[COPY_SIZE_COUNT], bool ring_is_roomy,
                                     bool prefers_tiny);
void copy_policy_on_sample(struct copy_policy *policy, size_t needed_bytes);
/* `is_under_pressure`: a ring is close to overflowing. */
enum copy_size copy_policy_decide(struct copy_policy *policy, uint64_t time_ns, bool is_under_pressure);
