/* Compares what two series asked of OpenCL: kernels by name, and the totals. */
#include "compare/comparison.h"

#define RUN_TO_RUN 0.05 /* how far a device's times are taken to differ, if there is only one run */
#define LEAST_TOLD_S 1e-5

static struct ratio compare_row(const struct comparison *comparison, const char *name, double risk) {
    struct readings readings[SIDE_COUNT];
    size_t rounds = comparison->rounds;
    AUTO_FREE double *values = NEW_ARRAY(double, SIDE_COUNT *rounds);
    bool is_partial = false;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        readings[side] = (struct readings){values + side * rounds, rounds, .grain = LEAST_TOLD_S};
        for (size_t round = 0; round < rounds; round++) {
            ARRAY_EACH (time, comparison->sides[side].runs.items[round].device_times) {
                if (strcmp(time->name, name) != 0)
                    continue;
                values[side * rounds + round] = time->seconds;
                readings[side].variance = time->variance + pow(RUN_TO_RUN * time->seconds, 2);
                is_partial |= time->is_partial;
            }
        }
    }
    struct ratio ratio = estimate_ratio(readings[BEFORE], readings[AFTER], risk);
    if (is_partial)
        withhold_verdict(&ratio);
    return ratio;
}

static int compare_sizes(const void *left, const void *right) {
    const struct compared *one = left, *other = right;
    int order = ORDER(other->time.before + other->time.after, one->time.before + one->time.after);
    return order ? order : strcmp(one->name, other->name);
}

void compare_kernels(struct comparison *comparison, double risk) {
    AUTO_MAP positions = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        for (size_t round = 0; round < comparison->rounds; round++) {
            ARRAY_EACH (time, comparison->sides[side].runs.items[round].device_times) {
                struct compared_rows *rows =
                    time->is_total ? &comparison->device_totals : &comparison->kernels;
                uint64_t key = hash_text(time->name);
                if (!map_id(&positions, key)) {
                    ARRAY_PUSH(*rows, (struct compared){time->name, time->name, ""});
                    map_put_id(&positions, key, (uint32_t)rows->count);
                }
                struct match *match = &rows->items[map_id(&positions, key) - 1].match;
                match->ids[side] = 1;
                match->basis = match->ids[BEFORE] && match->ids[AFTER] ? MATCH_NAME : MATCH_NONE;
            }
        }
    }
    ARRAY_EACH (row, comparison->device_totals)
        row->time = compare_row(comparison, row->name, risk / (double)positions.count);
    ARRAY_EACH (row, comparison->kernels)
        row->time = compare_row(comparison, row->name, risk / (double)positions.count);
    ARRAY_SORT(comparison->kernels, compare_sizes);
}

/* A stage that only queues its work looks as if it had become free. */
void explain_devices(struct comparison *comparison) {
    bool has_kernels[SIDE_COUNT] = {0};
    ARRAY_EACH (row, comparison->kernels)
        for (enum side side = BEFORE; side < SIDE_COUNT; side++)
            has_kernels[side] |= row->match.ids[side];
    bool is_after = has_kernels[AFTER];
    if (has_kernels[BEFORE] == is_after)
        return;
    AUTO_BUFFER parts = {0};
    ARRAY_EACH (row, comparison->device_totals)
        buffer_format(&parts, "%s%s %s", parts.count ? ", " : "", row->name,
                      compared_figure(comparison, is_after ? row->time.after : row->time.before).text);
    add_remark(
        &comparison->explanations, "opencl",
        "OpenCL kernels run only %s: %s. A stage's elapsed time leaves out the work that it queues, which "
        "turns up in "
        "whichever stage waits for it.",
        is_after ? "after" : "before", buffer_text(&parts));
}
