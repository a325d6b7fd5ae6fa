#include "profile/stages/stage_costs.h"

#include "base/clock.h"
#include "profile/ranking.h"
#include "profile/stages/call_times.h"
#include "profile/stages/frames.h"
#include "profile/stages/stage_parts.h"

#include <math.h>

/* About the time between two looks. A wait's length is uncertain only at its ends. */
#define WAIT_PRECISION_S 0.003
enum { LISTED_STAGES = 8 };

static bool select_stages(struct profile *profile, const char *wanted, struct error *error) {
    enum likeness best = SAME_WHEN_SHORT;
    ARRAY_EACH (stage, profile->stages)
        best = GREATER(best, name_likeness(stage->name, wanted));
    bool has_match = false;
    AUTO_BUFFER list = {0};
    size_t listed = 0;
    for (struct profile_stage *stage = profile->stages.items + 1;
         stage < profile->stages.items + profile->stages.count; stage++) {
        has_match |= stage->is_selected =
            stage->source != SOURCE_FRAME && name_likeness(stage->name, wanted) == best;
        if (name_likeness(stage->name, wanted) == CONTAINS && listed++ < LISTED_STAGES)
            buffer_format(&list, "%s%.80s", list.count ? ", " : " These are like it: ", stage->name);
    }
    return has_match || FAIL(error, "has no stage \"%.200s\".%s%s --stages lists them all.", wanted,
                             buffer_text(&list), list.count ? "." : "");
}

bool stage_costs_init(const struct capture *capture, const struct lane_accounts *accounts,
                      struct profile *profile, struct stage_costs *costs, struct error *error) {
    *costs = (struct stage_costs){capture, accounts, profile};
    stage_map_build(capture, accounts, &costs->map);
    costs->variances = NEW_ARRAY(double, costs->map.stages.count);
    costs->is_inside = NEW_ARRAY(bool, costs->map.stages.count);
    ARRAY_EACH (stage, costs->map.stages)
        ARRAY_PUSH(profile->stages,
                   (struct profile_stage){profile_text(profile, stage->name), stage->source, stage->parent,
                                          .was_left_open = stage->was_left_open,
                                          .is_remainder = stage->is_remainder});
    choose_slow_frames(costs);
    return !accounts->filter.stage || select_stages(profile, accounts->filter.stage, error);
}

void stage_costs_deinit(struct stage_costs *costs) {
    stage_map_deinit(&costs->map);
    ARRAY_FREE(costs->costs);
    map_deinit(&costs->cost_positions);
    map_deinit(&costs->threads);
    free(costs->variances);
    free(costs->is_inside);
}

bool is_selected_context(const struct stage_costs *costs, uint32_t context) {
    EACH_LINK (link, &costs->map, context)
        if (costs->profile->stages.items[link->stage].is_selected)
            return true;
    return !costs->accounts->filter.stage;
}

bool is_in_selected_stage(const struct stage_costs *costs, size_t index) {
    return !costs->accounts->filter.stage ||
           is_selected_context(costs, costs->map.sample_contexts.items[index]);
}

void count_stage_thread(struct stage_costs *costs, uint32_t stage, uint32_t lane) {
    costs->profile->stages.items[stage].thread_count += !map_id(&costs->threads, key_pair(stage, lane));
    map_put_id(&costs->threads, key_pair(stage, lane), 1);
}

static void add_pool_work(struct profile_stage *stage, enum pool_doubt doubt, double cpu_s) {
    stage->pool_cpu_s += cpu_s;
    stage->doubts_s[doubt] += cpu_s;
    if (!doubt)
        return;
    stage->doubtful_cpu_s += cpu_s;
    if (!stage->chief_doubt || stage->doubts_s[doubt] > stage->doubts_s[stage->chief_doubt])
        stage->chief_doubt = doubt;
}

void stage_costs_add(struct stage_costs *costs, size_t index, const struct sample *sample, uint32_t node,
                     struct sample_worth worth) {
    uint32_t context = costs->map.sample_contexts.items[index];
    bool is_cpu = sample->weight_kind == WEIGHT_CPU_NS;
    double seconds = worth.cpu_s + worth.wait_s;
    if (!context || seconds == 0)
        return;
    uint32_t position = map_id(&costs->cost_positions, key_pair(context, node));
    if (!position) {
        ARRAY_PUSH(costs->costs, (struct context_cost){context, node});
        map_put_id(&costs->cost_positions, key_pair(context, node), position = (uint32_t)costs->costs.count);
    }
    bool is_one_sample = is_cpu && !(costs->capture->run.flags & RUN_HAS_NO_TIMES);
    struct cost cost = {costs->profile->counts_waits ? seconds : worth.cpu_s,
                        .self_samples = is_one_sample && !costs->profile->counts_waits,
                        .self_wait_s = worth.wait_s};
    cost_add(&costs->costs.items[position - 1].cost, &cost, true);
    double busy_s = busy_seconds(sample, worth);
    costs->costs.items[position - 1].busy_s += busy_s;
    EACH_LINK (link, &costs->map, context) {
        costs->is_inside[link->stage] |= is_sampled_source(costs->map.stages.items[link->stage].source) &&
                                         is_selected_context(costs, link->parent);
        struct profile_stage *stage = &costs->profile->stages.items[link->stage];
        stage->cpu_s += worth.cpu_s;
        stage->cpu_samples += is_cpu;
        if (link->tenure) {
            add_pool_work(stage, (enum pool_doubt)(link->tenure - TENURE_BORROWED), worth.cpu_s);
            continue;
        }
        stage->times.groups[link->group].busy_s += busy_s;
        stage->state_s[sample->state] += is_cpu ? worth.cpu_s : worth.wait_s;
        stage->state_s[STATE_RUNNABLE] += is_cpu ? worth.wait_s : 0;
        if (!is_sampled_source(stage->source))
            continue;
        stage->wall_s += seconds;
        costs->variances[link->stage] += pow(is_cpu ? seconds : LESSER(seconds, WAIT_PRECISION_S), 2);
        count_stage_thread(costs, link->stage, (uint32_t)(worth.account - costs->accounts->lanes));
        add_to_slow_frames(costs->profile, link->stage,
                           elapsed_ns(sample->seen_us * MICROSECOND, sample->time_ns), seconds);
    }
}

/* Whether it is selected, or mostly runs in one that is. */
static bool is_within_selection(const struct profile *profile, uint32_t stage) {
    for (size_t depth = 0; stage && depth < profile->stages.count;
         stage = profile->stages.items[stage].parent, depth++)
        if (profile->stages.items[stage].is_selected)
            return true;
    return false;
}

double stage_costs_finish(struct stage_costs *costs) {
    struct profile *profile = costs->profile;
    add_call_times(costs);
    add_stage_parts(costs);
    describe_frames(costs);
    double selected_s = 0;
    for (uint32_t id = 1; id < profile->stages.count; id++) {
        struct profile_stage *stage = &profile->stages.items[id];
        /* As for functions, a floor keeps the interval honest for a handful of samples. */
        double period_s = ns_seconds(costs->capture->run.period_ns);
        double rest = 1 - stage->wall_s / ns_seconds(costs->accounts->end_ns + 1) /
                              (double)GREATER(stage->thread_count, 1);
        if (is_sampled_source(stage->source))
            stage->wall_error_s = 1.96 * sqrt(costs->variances[id] * GREATER(rest, 0)) + 2 * period_s;
        selected_s += stage->is_selected && !is_within_selection(profile, stage->parent) ? stage->wall_s : 0;
        /* A stage around the selected one has only that one's samples here. */
        bool is_around = costs->accounts->filter.stage && !stage->is_selected && !stage->times.calls &&
                         !costs->is_inside[id];
        stage->is_shown = stage->source != SOURCE_FRAME && !is_around &&
                          stage->wall_s + stage->cpu_s + stage->device_s + (double)stage->times.calls > 0;
    }
    return selected_s;
}
