/* Callgrind measures each function's total, though not its stacks. Where the call graph has cycles, the
 * stacks that are made of it do not add up to those totals, so the measured ones replace the sums. */
#pragma once
#include "profile/lanes.h"
#include "profile/stacks.h"

/* The function of each of the capture's given totals, or 0. For the caller to free. */
uint32_t *find_given_functions(struct stack_builder *builder);
/* Once the totals and the events have been added up. */
void apply_given_totals(const struct capture *capture, const struct lane_accounts *accounts,
                        const uint32_t *functions, struct profile *profile);
