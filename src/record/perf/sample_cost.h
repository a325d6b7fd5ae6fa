/* What a sample costs differs tenfold between bare metal and virtual machines, so it is measured: whyslow
 * samples itself for two milliseconds while it reads the clock, and looks at the gaps. */
#pragma once
#include "record/perf/events.h"

/* 0 if it cannot be measured. */
uint64_t measure_sample_cost_ns(const struct perf_events *events);
