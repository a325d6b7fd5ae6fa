#include "record/perf/copy_policy.h"

#include "base/clock.h"

enum { TOLERATED_MISFITS = 30, FIRST_STREAK = 200, FIRST_TINY_STREAK = 500, LONGEST_STREAK = 50000 };
#define RELIEF (30 * MILLISECOND)

struct copy_policy copy_policy_start(const uint32_t bytes[COPY_SIZE_COUNT], bool ring_is_roomy,
                                     bool prefers_tiny) {
    return (struct copy_policy){.size = COPY_LARGE,
                                .sizes = {[COPY_SMALL] = {bytes[COPY_SMALL], 0, FIRST_STREAK},
                                          [COPY_TINY] = {bytes[COPY_TINY], 0, FIRST_TINY_STREAK}},
                                .ring_is_roomy = ring_is_roomy,
                                .prefers_tiny = prefers_tiny};
}

void copy_policy_on_sample(struct copy_policy *policy, size_t needed_bytes) {
    for (enum copy_size size = COPY_SMALL; size < COPY_SIZE_COUNT; size++) {
        struct copy_record *record = &policy->sizes[size];
        bool fits = record->bytes && needed_bytes <= record->bytes;
        record->streak = fits ? LESSER(record->streak + 1, LONGEST_STREAK) : 0;
        policy->misfit_count += !fits && policy->size == size;
        /* In a crowd, a few cut stacks are the lesser evil. */
        policy->is_too_small |= !fits && policy->size == size &&
                                (!policy->is_crowded || policy->misfit_count > TOLERATED_MISFITS);
    }
}

static bool has_proven_enough(const struct copy_policy *policy, enum copy_size size) {
    return policy->size < size && policy->sizes[size].streak >= policy->sizes[size].streak_needed;
}

enum copy_size copy_policy_decide(struct copy_policy *policy, uint64_t time_ns, bool is_under_pressure) {
    struct copy_record *current = &policy->sizes[policy->size];
    bool is_relieved = time_ns < policy->relieved_until_ns || policy->is_crowded;
    const struct copy_record *tiny = &policy->sizes[COPY_TINY];
    bool tries_tiny = policy->is_crowded && tiny->bytes && tiny->streak_needed == FIRST_TINY_STREAK &&
                      policy->size != COPY_TINY;
    bool needs_relief = (is_under_pressure && !(policy->is_too_small && policy->size == COPY_TINY)) ||
                        (policy->is_crowded && policy->size == COPY_LARGE);
    if (tries_tiny || (policy->prefers_tiny && has_proven_enough(policy, COPY_TINY))) {
        policy->is_too_small = false;
        policy->size = COPY_TINY;
    } else if (needs_relief) {
        /* A cut stack still has its own function right, and a lost sample has nothing. */
        policy->relieved_until_ns = time_ns + RELIEF;
        policy->ring_is_roomy = false;
        policy->size = GREATER(policy->size, COPY_SMALL);
    } else if (policy->is_too_small && (!is_relieved || policy->size == COPY_TINY)) {
        current->streak_needed = LONGEST_STREAK;
        current->streak = 0;
        policy->is_too_small = false;
        policy->size = is_relieved ? COPY_SMALL : COPY_LARGE;
    } else if (!policy->ring_is_roomy && has_proven_enough(policy, COPY_SMALL)) {
        policy->size = COPY_SMALL;
    }
    return policy->size;
}
