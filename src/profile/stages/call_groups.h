/* Sorts each stage's calls into warm-up, usual and slow. */
#pragma once
#include "profile/stages/stage_map.h"

/* Needs the calls nested, and the samples. Also tells each call whether it holds a sample. */
void group_calls(const struct capture *capture, struct stage_map *map);
