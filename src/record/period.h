/* Chooses the time between samples. A sampler in step with a frame loop sees only some phases of it. So the
 * period is drawn afresh for each run, near the one asked for, from those that drift quickly against every
 * usual frame rate and timer. */
#pragma once
#include <stdint.h>

#define DEFAULT_RATE_HZ 1000
#define MAX_RATE_HZ 20000

/* Within 2% of the rate's own period, and never shorter. A rate of 0 is the default: 0.9 to 1.15 ms. Any
 * period is in step with some loop, but with so wide a draw no program is misjudged run after run. */
uint64_t choose_period_ns(double rate_hz, uint64_t seed);
