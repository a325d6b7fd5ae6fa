#include "record/perf/copy_policy.h"

#include "base/clock.h"

enum { FIRST_STREAK = 200, LONGEST_STREAK = 50000 };
#define RELIEF (250 * MILLISECOND)

struct copy_policy copy_policy_start(size_t small_bytes, bool ring_is_roomy) {
    return (struct copy_policy){.size = COPY_LARGE,
                                .small_bytes = small_bytes,
                                .ring_is_roomy = ring_is_roomy,
                                .streak_needed = FIRST_STREAK};
}

void copy_policy_on_sample(struct copy_policy *policy, size_t needed_bytes) {
    bool is_deep = needed_bytes > policy->small_bytes;
    policy->shallow_streak = is_deep ? 0 : LESSER(policy->shallow_streak + 1, LONGEST_STREAK);
    policy->needs_large |= is_deep && policy->size == COPY_SMALL;
}

enum copy_size copy_policy_decide(struct copy_policy *policy, uint64_t time_ns, bool is_under_pressure) {
    if (is_under_pressure) {
        /* A cut stack still has its own function right, and a lost sample has nothing. */
        policy->small_until_ns = time_ns + RELIEF;
        policy->ring_is_roomy = false;
        policy->size = COPY_SMALL;
    } else if (policy->size == COPY_SMALL && policy->needs_large && time_ns >= policy->small_until_ns) {
        policy->streak_needed = LESSER(4 * policy->streak_needed, LONGEST_STREAK);
        policy->shallow_streak = 0;
        policy->needs_large = false;
        policy->size = COPY_LARGE;
    } else if (!policy->ring_is_roomy && policy->shallow_streak >= policy->streak_needed) {
        policy->size = COPY_SMALL;
    }
    return policy->size;
}
