#include "compare/function_times.h"

struct links {
    uint32_t first_child, next_sibling;
};

/* For each node, whether one of its callers is of its group. */
static bool *find_repeats(const struct series *series, const uint32_t *group_of, size_t group_count) {
    const struct series_node *nodes = series->nodes.items;
    AUTO_FREE struct links *links = NEW_ARRAY(struct links, series->nodes.count);
    for (uint32_t id = 1; id < series->nodes.count; id++) {
        links[id].next_sibling = links[nodes[id].parent].first_child;
        links[nodes[id].parent].first_child = id;
    }
    AUTO_FREE uint32_t *open = NEW_ARRAY(uint32_t, group_count);
    bool *repeats = NEW_ARRAY(bool, series->nodes.count);
    for (uint32_t id = links[0].first_child; id;) {
        repeats[id] = open[group_of[nodes[id].function]]++;
        uint32_t next = links[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            open[group_of[nodes[id].function]]--;
            next = links[id].next_sibling;
        }
        id = next;
    }
    return repeats;
}

static void pass_up(const struct series *series, double *totals) {
    for (size_t id = series->nodes.count - 1; id; id--)
        totals[series->nodes.items[id].parent] += totals[id];
}

void function_times_init(const struct series *series, size_t run_count, const uint32_t *group_of,
                         size_t group_count, const bool *is_folded, struct function_times *times) {
    *times = (struct function_times){run_count, allocate_zeroed(group_count, run_count * sizeof(double)),
                                     allocate_zeroed(group_count, run_count * sizeof(double))};
    const struct series_node *nodes = series->nodes.items;
    AUTO_FREE bool *repeats = find_repeats(series, group_of, group_count);
    AUTO_FREE uint32_t *owners = NEW_ARRAY(uint32_t, series->nodes.count);
    for (size_t id = 1; id < series->nodes.count; id++) {
        uint32_t group = group_of[nodes[id].function];
        owners[id] = is_folded && is_folded[group] ? owners[nodes[id].parent] : group;
    }
    for (size_t run = 0; run < run_count; run++) {
        AUTO_FREE double *totals = NEW_ARRAY(double, series->nodes.count);
        ARRAY_EACH (time, series->runs.items[run].nodes) {
            totals[time->node] += time->cpu_s;
            times->self_s[owners[time->node] * run_count + run] += time->cpu_s;
        }
        pass_up(series, totals);
        for (size_t id = 1; id < series->nodes.count; id++)
            times->total_s[group_of[nodes[id].function] * run_count + run] += repeats[id] ? 0 : totals[id];
    }
}

void function_times_deinit(struct function_times *times) {
    free(times->self_s);
    free(times->total_s);
}

double *mean_node_totals(const struct series *series) {
    double *totals = NEW_ARRAY(double, series->nodes.count);
    ARRAY_EACH (run, series->runs)
        ARRAY_EACH (time, run->nodes)
            totals[time->node] += time->cpu_s / (double)series->runs.count;
    pass_up(series, totals);
    return totals;
}
