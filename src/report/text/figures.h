/* Times and shares as every section shows them. */
#pragma once
#include "profile/profile.h"
#include "report/text/table.h"

struct figure {
    char text[48];
};

/* With as many decimals as suit a run of that length, so that a column lines up. */
struct figure seconds_figure(double seconds, double whole_s);
struct figure percent_figure(double share);
struct figure bytes_figure(double bytes);
struct figure count_figure(double count);

#define TIME_COLUMN(title)                                                                                   \
    { title, .is_right_aligned = true }
#define ERROR_COLUMN                                                                                         \
    { "", .is_joined = true }

void add_time_cell(struct table *table, const struct profile *profile, double seconds, bool can_be_hot);
void add_error_cell(struct table *table, const struct profile *profile, double seconds, uint64_t samples);
