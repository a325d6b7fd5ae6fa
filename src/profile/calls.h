/* Call counts, by function and by the line that calls, and the time that each call takes. */
#pragma once
#include "profile/lanes.h"
#include "profile/stacks.h"

/* After the samples, and before the totals: it adds the functions that were called but never sampled. */
void add_calls(struct stack_builder *builder, const struct lane_accounts *accounts);
/* After the totals. */
void warn_of_calls(struct profile *profile);
