/* The sections of a merged capture. */
#pragma once
#include "report/text/sections.h"

/* Times, MPI's calls, stages and functions, each with its least, mean and most. */
void print_spreads(const struct profile *profile, struct section_limits limits, struct screen *screen);
/* The same at length, and then each rank. */
void print_ranks(const struct profile *profile, struct section_limits limits, struct screen *screen);
