/* Each stage's own functions and lines, and how its warm-up and its slow calls differ from the usual ones. */
#pragma once
#include "profile/stages/stage_costs.h"

/* Needs the call times, and the profile's totals. */
void add_stage_parts(struct stage_costs *costs);
