/* Statistics of how long calls take. */
#pragma once
#include "capture/records.h"

struct weighted_length {
    uint64_t length_ns;
    double calls;
};

struct durations {
    ARRAY(struct weighted_length) lengths;
    double calls;
};

void durations_add(struct durations *durations, uint64_t length_ns, double calls);
/* Adds that share of its calls. */
void durations_add_tally(struct durations *durations, const struct stage_tally_record *tally, double share);
void durations_sort(struct durations *durations);
/* By nearest rank, so it is a length that was seen. 0 if there are none. */
double durations_quantile(const struct durations *sorted, double share);
