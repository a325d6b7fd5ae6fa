/* Call counts, where a program was built to have them. */
#pragma once
#include "report/text/sections.h"
#include "report/text/table.h"

/* With no counts they have no titles and empty cells, which hides them. */
#define CALL_COLUMNS(profile)                                                                                \
    {(profile)->arcs.count ? "calls" : "", .is_right_aligned = true}, {                                      \
        (profile)->arcs.count ? "each" : "", .is_right_aligned = true                                        \
    }

void add_call_cells(struct table *table, const struct profile *profile, const struct call_count *count);
/* How often a function was called, and from where. */
void print_counted_callers(const struct profile *profile, uint32_t function, struct section_limits limits,
                           struct screen *screen);
