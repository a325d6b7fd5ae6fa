/* The wall times and percentiles of timed stages, from their calls and tallies. */
#pragma once
#include "profile/stages/stage_costs.h"

void add_call_times(struct stage_costs *costs);
/* Whether the filter selects its thread, and its end. */
bool is_selected_call(const struct stage_costs *costs, const struct mapped_call *call);
