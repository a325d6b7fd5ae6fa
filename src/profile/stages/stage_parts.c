#include "profile/stages/stage_parts.h"

#include <math.h>

#define ALL_GROUPS GROUP_COUNT
#define RARELY 0.1        /* in a usual call, of its time in an odd one */
#define WORTH_NAMING 0.15 /* of the extra time */
enum { MOST_DIFFERENCES = 3 };

struct share {
    uint32_t stage, group;
    const struct context_cost *cost;
};

/* Tables for the whole profile, which are all zeroes again after each use. */
struct adder {
    const struct profile *profile;
    struct cost *nodes;
    bool *is_listed;
    uint32_t *function_positions, *line_positions;
    ARRAY(uint64_t) listed;
};

static void add_part(struct stage_parts *parts, uint32_t *positions, uint32_t id, const struct cost *cost,
                     bool repeats) {
    if (!positions[id]) {
        ARRAY_PUSH(*parts, (struct stage_part){id});
        positions[id] = (uint32_t)parts->count;
    }
    cost_add(&parts->items[positions[id] - 1].cost, cost, repeats);
}

/* Callers come before their callees in the result. For one group, the times are busy times, and `lines` is
 * NULL. */
static void add_up(struct adder *adder, const struct share *shares, size_t count, uint32_t group,
                   struct stage_parts *functions, struct stage_parts *lines) {
    const struct profile_node *nodes = adder->profile->nodes.items;
    for (const struct share *share = shares; share < shares + count; share++) {
        if (group != ALL_GROUPS && share->group != group)
            continue;
        cost_add(&adder->nodes[share->cost->node],
                 group == ALL_GROUPS ? &share->cost->cost : &(struct cost){share->cost->busy_s}, true);
        for (uint32_t node = share->cost->node; node && !adder->is_listed[node]; node = nodes[node].parent) {
            adder->is_listed[node] = true;
            ARRAY_PUSH(adder->listed, node);
        }
    }
    ARRAY_SORT(adder->listed, compare_leading_keys);
    for (size_t i = adder->listed.count; i--;)
        cost_pass_up(&adder->nodes[adder->listed.items[i]],
                     &adder->nodes[nodes[adder->listed.items[i]].parent]);
    ARRAY_EACH (id, adder->listed) {
        const struct profile_node *node = &nodes[*id];
        const struct profile_line *line = &adder->profile->lines.items[node->line];
        add_part(functions, adder->function_positions, line->function, &adder->nodes[*id],
                 node->repeats_function);
        if (lines && line->number)
            add_part(lines, adder->line_positions, node->line, &adder->nodes[*id], node->repeats_line);
    }
    ARRAY_EACH (id, adder->listed) {
        adder->function_positions[node_function(adder->profile, (uint32_t)*id)] =
            adder->line_positions[nodes[*id].line] = 0;
        adder->nodes[*id] = (struct cost){0};
        adder->is_listed[*id] = false;
    }
    adder->listed.count = 0;
}

static int compare_totals(const void *left, const void *right) {
    const struct stage_part *one = left, *other = right;
    int order = ORDER(other->cost.total_s, one->cost.total_s);
    order = order ? order
                  : ORDER(other->cost.self_s + other->cost.total_wait_s,
                          one->cost.self_s + one->cost.total_wait_s);
    return order ? order : ORDER(one->id, other->id);
}

static int compare_extra(const void *left, const void *right) {
    return ORDER(((const struct difference *)right)->extra_s, ((const struct difference *)left)->extra_s);
}

static struct cost in_each_call(const struct stage_parts *parts, size_t position,
                                const struct group_of_calls *group) {
    const struct cost *cost = position ? &parts->items[position - 1].cost : &(struct cost){0};
    return (struct cost){cost->self_s / (double)group->calls, cost->total_s / (double)group->calls};
}

static void put_first(struct group_of_calls *group, struct difference first) {
    size_t kept = 0;
    ARRAY_EACH (difference, group->differences)
        if (difference->function != first.function)
            group->differences.items[kept++] = *difference;
    ARRAY_RESERVE(group->differences, kept + 1);
    memmove(group->differences.items + 1, group->differences.items, kept * sizeof first);
    group->differences.items[0] = first;
    group->differences.count = kept + 1;
}

/* The outermost function that hardly runs otherwise explains most. After it comes what ran for longer. */
static void find_differences(const struct profile *profile, const struct stage_parts *odd,
                             const struct stage_parts *usual, struct group_of_calls *group,
                             const struct group_of_calls *rest, double period_s) {
    double calls = (double)group->calls, usual_s = rest->wall_s / (double)rest->calls;
    double extra_s = group->wall_s / calls - usual_s,
           least_s = GREATER(WORTH_NAMING * extra_s, 2.5 * period_s / calls);
    double queued_s = (group->wall_s - group->busy_s) / calls -
                      GREATER(rest->wall_s - rest->busy_s, 0) / (double)rest->calls;
    group->queued_s = queued_s > GREATER(2 * least_s, 3 * period_s / sqrt(calls)) ? queued_s : 0;
    AUTO_MAP positions = {0};
    for (size_t i = 0; i < usual->count; i++)
        map_put_id(&positions, usual->items[i].id, (uint32_t)i + 1);
    /* Otherwise even the callers of the stage may seem to run only then. */
    bool has_seen_usual = usual->count && rest->wall_s > 5 * period_s;
    struct difference only_then = {0};
    for (size_t i = 0; i < odd->count; i++) {
        uint32_t function = odd->items[i].id;
        struct cost then = in_each_call(odd, i + 1, group),
                    otherwise = in_each_call(usual, map_id(&positions, function), rest);
        if (has_seen_usual && otherwise.total_s < RARELY * LESSER(then.total_s, usual_s) &&
            then.total_s > GREATER(least_s, 1.1 * only_then.extra_s) &&
            profile->functions.items[function].kind != FUNCTION_KIND_CUT)
            only_then = (struct difference){function, then.total_s - otherwise.total_s, true};
        if (then.self_s - otherwise.self_s > GREATER(least_s, 2 * sqrt(otherwise.self_s * period_s / calls)))
            ARRAY_PUSH(group->differences, (struct difference){function, then.self_s - otherwise.self_s});
    }
    ARRAY_SORT(group->differences, compare_extra);
    group->differences.count = LESSER(group->differences.count, MOST_DIFFERENCES);
    if (only_then.function)
        put_first(group, only_then);
}

static void describe_stage(struct adder *adder, const struct share *shares, size_t count, double period_s,
                           struct profile_stage *stage) {
    add_up(adder, shares, count, ALL_GROUPS, &stage->functions, &stage->lines);
    ARRAY_SORT(stage->functions, compare_totals);
    ARRAY_SORT(stage->lines, compare_totals);
    struct stage_parts usual = {0};
    for (enum call_group group = GROUP_WARM_UP; group < GROUP_COUNT && stage->times.groups[GROUP_USUAL].calls;
         group++) {
        if (!stage->times.groups[group].calls)
            continue;
        struct stage_parts odd = {0};
        if (!usual.count)
            add_up(adder, shares, count, GROUP_USUAL, &usual, NULL);
        add_up(adder, shares, count, group, &odd, NULL);
        find_differences(adder->profile, &odd, &usual, &stage->times.groups[group],
                         &stage->times.groups[GROUP_USUAL], period_s);
        ARRAY_FREE(odd);
    }
    ARRAY_FREE(usual);
}

static int compare_stages(const void *left, const void *right) {
    const struct share *one = left, *other = right;
    return one->stage != other->stage ? ORDER(one->stage, other->stage) : ORDER(one->cost, other->cost);
}

void add_stage_parts(struct stage_costs *costs) {
    struct profile *profile = costs->profile;
    ARRAY(struct share) shares = {0};
    ARRAY_EACH (cost, costs->costs)
        EACH_LINK (link, &costs->map, cost->context)
            ARRAY_PUSH(shares, (struct share){link->stage, link->group, cost});
    ARRAY_SORT(shares, compare_stages);
    AUTO_FREE struct cost *nodes = NEW_ARRAY(struct cost, profile->nodes.count);
    AUTO_FREE bool *is_listed = NEW_ARRAY(bool, profile->nodes.count);
    AUTO_FREE uint32_t *positions = NEW_ARRAY(uint32_t, profile->functions.count + profile->lines.count);
    struct adder adder = {profile, nodes, is_listed, positions, positions + profile->functions.count};
    for (size_t first = 0, end = 0; first < shares.count; first = end) {
        while (end < shares.count && shares.items[end].stage == shares.items[first].stage)
            end++;
        describe_stage(&adder, shares.items + first, end - first, (double)costs->capture->run.period_ns / 1e9,
                       &profile->stages.items[shares.items[first].stage]);
    }
    ARRAY_FREE(adder.listed);
    ARRAY_FREE(shares);
}
