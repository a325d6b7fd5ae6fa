/* Adds a series' stacks up by groups of functions. */
#pragma once
#include "compare/series.h"

struct function_times {
    size_t run_count;
    double *self_s, *total_s; /* for each group, a value for each run. Recursion counts once */
};

/* `group_of` is by function. A group that `is_folded` gives its self time to its callers; that may be NULL.
 */
void function_times_init(const struct series *series, size_t run_count, const uint32_t *group_of,
                         size_t group_count, const bool *is_folded, struct function_times *times);
void function_times_deinit(struct function_times *times);

/* Each node's CPU time with its callees', on average over the runs. The caller frees it. */
double *mean_node_totals(const struct series *series);
