#include "profile/ranking.h"

#include "base/text.h"
#include "symbols/name_parts.h"

static int compare_ranked(const void *left, const void *right) {
    const struct ranked *one = left, *other = right;
    int order = ORDER(other->cost, one->cost);
    order = order ? order : ORDER(other->tie_breaker, one->tie_breaker);
    return order ? order : ORDER(one->id, other->id);
}

void ranking_sort(struct ranking *ranking) {
    ARRAY_SORT(*ranking, compare_ranked);
}

void ranking_deinit(struct ranking *ranking) {
    ARRAY_FREE(*ranking);
}

static void add_cost(struct ranking *ranking, uint32_t id, const struct cost *cost, enum rank_by by) {
    ARRAY_PUSH(*ranking, by == BY_SELF
                             ? (struct ranked){id, cost->self_s, cost->total_s}
                             : (struct ranked){id, cost->total_s, cost->self_s + cost->total_wait_s});
}

struct ranking rank_functions(const struct profile *profile, enum rank_by by) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++)
        add_cost(&ranking, id, &profile->functions.items[id].cost, by);
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_lines(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->lines.count; id++)
        if (profile->lines.items[id].number)
            add_cost(&ranking, id, &profile->lines.items[id].cost, BY_SELF);
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_script_lines(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->lines.count; id++)
        if (profile->lines.items[id].script_s > 0)
            ARRAY_PUSH(ranking, (struct ranked){id, profile->lines.items[id].script_s});
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_modules(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->modules.count; id++)
        add_cost(&ranking, id, &profile->modules.items[id].cost, BY_SELF);
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_threads(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 0; id < profile->threads.count; id++)
        ARRAY_PUSH(ranking, (struct ranked){id, profile->threads.items[id].cpu_s});
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_waits(const struct profile *profile, bool is_of_focus) {
    struct ranking ranking = {0};
    for (uint32_t id = 0; id < profile->waits.count; id++)
        if (!is_of_focus || !profile->waits.items[id].is_for_device)
            ARRAY_PUSH(ranking, (struct ranked){id, is_of_focus ? profile->waits.items[id].focus_s
                                                                : profile->waits.items[id].seconds});
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_system_calls(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const struct profile_function *call = &profile->functions.items[id];
        if (call->kind == FUNCTION_KIND_SYSTEM_CALL)
            ARRAY_PUSH(ranking, (struct ranked){id, call->cost.total_s +
                                                        (profile->counts_waits ? 0 : call->blocked_s)});
    }
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_stages(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->stages.count; id++)
        if (profile->stages.items[id].is_shown)
            ARRAY_PUSH(ranking, (struct ranked){id, stage_cost_s(&profile->stages.items[id]),
                                                profile->stages.items[id].cpu_s});
    ranking_sort(&ranking);
    return ranking;
}

struct ranking rank_by_events(const struct profile *profile) {
    struct ranking ranking = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        double share = 0;
        ARRAY_EACH (event, profile->events)
            share = event->count > 0 ? GREATER(share, event->functions[id].self / event->count) : share;
        if (share > 0)
            ARRAY_PUSH(ranking, (struct ranked){id, share});
    }
    ranking_sort(&ranking);
    return ranking;
}

enum likeness name_likeness(const char *name, const char *wanted) {
    if (!strcmp(name, wanted))
        return SAME;
    AUTO_FREE char *plain = name_with_templates_as(name, "");
    if (ends_with(plain, wanted)) {
        size_t before = strlen(plain) - strlen(wanted);
        if (!before || plain[before - 1] == ':')
            return SAME_WHEN_SHORT;
    }
    return strstr(name, wanted) ? CONTAINS : UNLIKE;
}

struct ranking find_functions(const struct profile *profile, const char *name) {
    struct ranking found = {0};
    enum likeness best = CONTAINS;
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        enum likeness each = name_likeness(profile->functions.items[id].name, name);
        if (each > best) {
            best = each;
            found.count = 0;
        }
        if (each == best)
            add_cost(&found, id, &profile->functions.items[id].cost, BY_TOTAL);
    }
    ranking_sort(&found);
    return found;
}
