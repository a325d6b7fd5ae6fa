/* Decides how much stack the kernel copies with each sample.
 *
 * The large copy completes more stacks, but fills the ring four times as fast. A run starts with it, and
 * changes to the small one when that would have done as well, or when the ring is about to overflow. */
#pragma once
#include "record/perf/events.h"

struct copy_policy {
    enum copy_size size;
    size_t small_bytes;
    bool ring_is_roomy;      /* then only pressure is a reason for the small copy */
    unsigned shallow_streak; /* samples in a row that fit the small copy */
    unsigned streak_needed;  /* grows each time that the small copy turns out too small */
    bool needs_large;
    uint64_t small_until_ns;
};

struct copy_policy copy_policy_start(size_t small_bytes, bool ring_is_roomy);
void copy_policy_on_sample(struct copy_policy *policy, size_t needed_bytes);
/* `is_under_pressure`: a ring was over half full, or samples were lost. */
enum copy_size copy_policy_decide(struct copy_policy *policy, uint64_t time_ns, bool is_under_pressure);
