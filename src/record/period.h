/* Chooses the time between samples. A sampler in step with a frame loop sees only some phases of it. So the
 * period is drawn afresh for each run, near the one asked for, from those that drift quickly against every
 * usual frame rate and timer. */
#pragma once
#include <stdint.h>

#define DEFAULT_RATE_HZ 1000
#define MAX_RATE_HZ 20000

/* Within 2% of the rate's own period, and never shorter. */
uint64_t choose_period_ns(double rate_hz, uint64_t seed);
