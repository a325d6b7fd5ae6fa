/* Times and shares as every section shows them. */
#pragma once
#include "base/figure.h"
#include "profile/profile.h"
#include "report/text/table.h"

/* A cost, in seconds or in the unit of an imported profile. */
struct figure cost_figure(const struct profile *profile, double seconds);
struct figure error_figure(double points);

#define TIME_COLUMN(title)                                                                                   \
    { title, .is_right_aligned = true }
#define TOTAL_COLUMN(profile) TIME_COLUMN(has_estimated_totals(profile) ? "est. total" : "total")
#define ERROR_COLUMN                                                                                         \
    { "", .is_joined = true }

void add_time_cell(struct table *table, const struct profile *profile, double seconds, bool can_be_hot);
void add_error_cell(struct table *table, const struct profile *profile, double seconds, uint64_t samples);
/* The line's file and number, or else the function's module. */
void add_place_cell(struct table *table, const struct profile *profile, const struct profile_line *line,
                    uint32_t function);
