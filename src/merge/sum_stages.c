/* Times and counts of stages add up. Percentiles, warm-up and frames do not, and stay with each rank. */
#include "merge/sum.h"

static void add_each(double *sums, const double *more, size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += more[i];
}

static void add_parts(struct sum *sum, enum summed_kind kind, uint32_t stage, const struct stage_parts *more,
                      struct stage_parts *parts) {
    const uint32_t *ids = kind == SUMMED_STAGE_LINE ? sum->ids.lines : sum->ids.functions;
    ARRAY_EACH (from, *more) {
        uint32_t index = SUM_INDEX(sum, kind, *parts, stage, ids[from->id]);
        if (index == parts->count)
            ARRAY_PUSH(*parts, (struct stage_part){ids[from->id]});
        cost_add(&parts->items[index].cost, &from->cost, false);
    }
}

static void add_stage(struct sum *sum, uint32_t id, const struct profile_stage *from) {
    struct profile_stage *stage = &sum->profile->stages.items[id];
    stage->is_selected |= from->is_selected;
    stage->is_shown |= from->is_shown;
    stage->was_left_open |= from->was_left_open;
    stage->is_remainder |= from->is_remainder;
    stage->wall_s += from->wall_s;
    stage->wall_error_s = hypot(stage->wall_error_s, from->wall_error_s);
    stage->thread_count += from->thread_count;
    stage->cpu_s += from->cpu_s;
    stage->device_s += from->device_s;
    stage->untimed_commands += from->untimed_commands;
    stage->cpu_samples += from->cpu_samples;
    stage->pool_cpu_s += from->pool_cpu_s;
    stage->doubtful_cpu_s += from->doubtful_cpu_s;
    stage->chief_doubt = from->chief_doubt ? from->chief_doubt : stage->chief_doubt;
    add_each(stage->doubts_s, from->doubts_s, DOUBT_COUNT);
    add_each(stage->state_s, from->state_s, STATE_COUNT);
    add_each(stage->activity_s, from->activity_s, ACTIVITY_COUNT);
    add_each(stage->cause_s, from->cause_s, CAUSE_COUNT);
    stage->times.calls += from->times.calls;
    stage->times.is_prorated |= from->times.is_prorated;
    stage->times.lacks_count |= from->times.lacks_count;
    spread_add(&stage->spread, profile_is_imported(sum->profile) ? from->cpu_s : from->wall_s,
               latest_rank(sum));
    add_parts(sum, SUMMED_STAGE_FUNCTION, id, &from->functions, &stage->functions);
    add_parts(sum, SUMMED_STAGE_LINE, id, &from->lines, &stage->lines);
}

/* Ranks may nest their stages in opposite ways. */
static bool is_within(const struct profile *profile, uint32_t stage, uint32_t outer) {
    while (stage && stage != outer)
        stage = profile->stages.items[stage].parent;
    return stage;
}

void sum_stages(struct sum *sum, const struct profile *part) {
    struct profile *profile = sum->profile;
    for (size_t id = 1; id < part->stages.count; id++) {
        const struct profile_stage *from = &part->stages.items[id];
        uint32_t index = sum->ids.stages[id] =
            SUM_INDEX(sum, SUMMED_STAGE, profile->stages, sum_text_id(sum, from->name), from->source);
        if (index == profile->stages.count)
            ARRAY_PUSH(profile->stages, (struct profile_stage){profile_text(profile, from->name),
                                                               from->source, .times.slowest_at_s = -1});
        add_stage(sum, index, from);
    }
    for (size_t id = 1; id < part->stages.count; id++) {
        uint32_t index = sum->ids.stages[id], parent = sum->ids.stages[part->stages.items[id].parent];
        if (!profile->stages.items[index].parent && !is_within(profile, parent, index))
            profile->stages.items[index].parent = parent;
    }
    for (size_t id = 1; id < part->contexts.count; id++) {
        const struct stage_context *from = &part->contexts.items[id];
        struct stage_context context = {sum->ids.contexts[from->parent], sum->ids.stages[from->stage],
                                        GROUP_USUAL, from->tenure};
        sum->ids.contexts[id] =
            SUM_INDEX(sum, SUMMED_CONTEXT, profile->contexts, context.parent, context.stage, context.tenure);
        if (sum->ids.contexts[id] == profile->contexts.count)
            ARRAY_PUSH(profile->contexts, context);
    }
}

static int compare_parts(const void *left, const void *right) {
    const struct stage_part *one = left, *other = right;
    int order = ORDER(other->cost.total_s, one->cost.total_s);
    return order ? order : ORDER(one->id, other->id);
}

void finish_stages(struct sum *sum) {
    ARRAY_EACH (stage, sum->profile->stages) {
        ARRAY_SORT(stage->functions, compare_parts);
        ARRAY_SORT(stage->lines, compare_parts);
        spread_finish(&stage->spread, sum->profile->ranks.count);
    }
}
