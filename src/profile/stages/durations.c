#include "profile/stages/durations.h"

#include "base/histogram.h"

void durations_add(struct durations *durations, uint64_t length_ns, double calls) {
    ARRAY_PUSH(durations->lengths, (struct weighted_length){length_ns, calls});
    durations->calls += calls;
}

/* Specimens stand for only about as many calls as there were. */
void durations_add_tally(struct durations *durations, const struct stage_tally_record *tally, double share) {
    double in_buckets = 0;
    for (struct cursor pairs = cursor_over(tally->histogram); pairs.left;) {
        cursor_uleb(&pairs);
        in_buckets += (double)cursor_uleb(&pairs);
    }
    if (in_buckets == 0 && tally->calls)
        durations_add(durations, tally->total_ns / tally->calls, share * (double)tally->calls);
    for (struct cursor pairs = cursor_over(tally->histogram); pairs.left && in_buckets > 0;) {
        uint64_t middle_ns = bucket_middle((uint32_t)(cursor_uleb(&pairs) % BUCKET_COUNT));
        durations_add(durations, LESSER(middle_ns, tally->longest_ns),
                      (double)cursor_uleb(&pairs) / in_buckets * share * (double)tally->calls);
    }
}

void durations_sort(struct durations *durations) {
    ARRAY_SORT(durations->lengths, compare_leading_keys);
}

double durations_quantile(const struct durations *sorted, double share) {
    double calls = 0, length_ns = 0;
    for (size_t i = 0; i < sorted->lengths.count && calls < share * sorted->calls - 1e-9; i++) {
        calls += sorted->lengths.items[i].calls;
        length_ns = (double)sorted->lengths.items[i].length_ns;
    }
    return length_ns;
}
