/* What a profile counts besides time: the events of -e, and the gauges over the run. */
#pragma once
#include "profile/lanes.h"

struct event_weights {
    ARRAY(double) by_node[MAX_EVENTS];
    double all[MAX_EVENTS]; /* whether selected or not */
};

/* Frees the weights. */
void add_events(const struct capture *capture, struct event_weights *weights, struct profile *profile);

/* Comes before the samples, which add their CPU time to its moments. */
void add_timeline(const struct capture *capture, struct profile_filter filter, struct profile *profile);
void add_to_timeline(struct profile *profile, uint64_t time_ns, double cpu_s);
/* Whether so many pages were faulted in around then that an engine which cannot see faults is misled. */
bool hides_faults(const struct capture *capture, const struct profile *profile, uint64_t time_ns);
