/* Puts a capture's timed calls into the stage map: named and nested. */
#pragma once
#include "profile/stacks.h"
#include "profile/stages/stage_map.h"

/* `builder` is that of the map's own profile. */
void map_timed_calls(struct stack_builder *builder, struct stage_map *map);
/* Again, after groups or sources have changed. The calls of stages that are now sampled are dropped. */
void nest_calls(struct stage_map *map);
