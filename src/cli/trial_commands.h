/* What compare and sweep share. */
#pragma once
#include "cli/options.h"

/* Returns the exit status, having explained any failure. */
int run_trials(const struct options *options, struct trials *trials);
