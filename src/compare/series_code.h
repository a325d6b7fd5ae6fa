/* Adds a run's functions and stacks to a series. */
#pragma once
#include "compare/series.h"

static inline const char *series_text(struct series *series, const char *text) {
    return strings_text(&series->strings, strings_intern(&series->strings, text));
}

/* Returns the series' id for each of the profile's functions, for the caller to free. */
uint32_t *add_code(struct series *series, const struct capture *capture, const struct profile *profile,
                   struct series_run *run);
