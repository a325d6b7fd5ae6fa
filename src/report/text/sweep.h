#pragma once
#include "compare/sweep.h"
#include "report/text/screen.h"

/* `limit` is of stages; 0 for the usual number. */
void print_sweep(const struct sweep *sweep, size_t limit, struct screen *screen);
