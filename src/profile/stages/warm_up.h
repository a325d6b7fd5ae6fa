/* Finds a warm-up: slow calls from the very first on, which give way to a steady state and do not come back.
 */
#pragma once
#include "profile/stages/durations.h"

/* The series is in the order of time, and an item may stand for many calls. Returns how many items are
 * warm-up. */
size_t find_warm_up(const struct weighted_length *series, size_t count);
