/* What whyslow_frame tells: the rate, and the stages of the slowest frames. */
#pragma once
#include "profile/stages/stage_costs.h"

/* Before the samples are added. */
void choose_slow_frames(struct stage_costs *costs);
/* For a sampled stage. */
void add_to_slow_frames(struct profile *profile, uint32_t stage, uint64_t time_ns, double seconds);
/* Needs the call times. */
void describe_frames(struct stage_costs *costs);
