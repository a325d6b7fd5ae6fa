/* Finds the Python line that set a native worker to work: where the stage that it works for stood at the
 * time. */
#pragma once
#include "profile/stages/stage_map.h"

/* Needs each sample's context, and what it has borrowed. Fills in the map's origins. */
void find_origins(const struct capture *capture, struct stage_map *map);
