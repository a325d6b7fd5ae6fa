/* Fills in a profile's devices, and its stages' device times, as far as the filter selects them. */
#pragma once
#include "profile/stages/stage_costs.h"

/* The node of a stack as a command's record has it. */
uint32_t node_for_device_call(struct stack_builder *builder, uint64_t stack);

/* Before the profile's totals. */
void add_devices(struct stack_builder *builder, const struct stage_costs *stages, enum device_api api,
                 struct profile_devices *devices);
void warn_of_devices(struct profile *profile);
