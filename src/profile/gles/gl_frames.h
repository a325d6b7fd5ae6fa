#pragma once
#include "profile/stages/stage_costs.h"

/* Before the profile's totals. */
void add_gl(struct stack_builder *builder, const struct stage_costs *stages);
void warn_of_gl(struct profile *profile);
