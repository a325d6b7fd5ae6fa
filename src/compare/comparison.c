#include "compare/comparison.h"

#include "compare/function_times.h"

/* How the risk is divided. */
#define WALL_SHARE 0.5
#define CPU_SHARE 0.1
#define PARTS_SHARE 0.06
#define STAGES_SHARE 0.14
#define TOTALS_SHARE 0.12
#define SELVES_SHARE 0.08

/* The runs' values of one field. The caller frees them. */
static double *gather(const struct series *series, size_t rounds, size_t offset) {
    double *values = NEW_ARRAY(double, rounds);
    for (size_t i = 0; i < rounds; i++)
        memcpy(&values[i], (const char *)&series->runs.items[i] + offset, sizeof *values);
    return values;
}

struct ratio compare_wall_times(const struct series *before, const struct series *after, size_t rounds,
                                double risk) {
    AUTO_FREE double *one = gather(before, rounds, offsetof(struct series_run, wall_s));
    AUTO_FREE double *other = gather(after, rounds, offsetof(struct series_run, wall_s));
    return estimate_ratio((struct readings){one, rounds, before->runs.items->wall_variance},
                          (struct readings){other, rounds, after->runs.items->wall_variance},
                          WALL_SHARE * risk);
}

static struct readings sampled(const struct series *series, const double *values, size_t rounds) {
    const struct series_run *run = series->runs.items;
    double share = run->cpu_s > 0 ? LESSER(*values / run->cpu_s, 1) : 0;
    return (struct readings){values, rounds, *values * run->sample_s * (1 - share), run->sample_s,
                             series->is_exact};
}

/* `scatter` is how far it is taken to differ between runs, if there is only one. */
static struct ratio compare_field(const struct comparison *comparison, size_t offset, double scatter,
                                  double grain, double risk) {
    AUTO_FREE double *one = gather(&comparison->sides[BEFORE], comparison->rounds, offset);
    AUTO_FREE double *other = gather(&comparison->sides[AFTER], comparison->rounds, offset);
    return estimate_ratio((struct readings){one, comparison->rounds, pow(scatter * *one, 2), grain,
                                            comparison->sides[BEFORE].is_exact},
                          (struct readings){other, comparison->rounds, pow(scatter * *other, 2), grain,
                                            comparison->sides[AFTER].is_exact},
                          risk);
}

static void compare_totals(struct comparison *comparison, double risk) {
    const struct series *sides = comparison->sides;
    double grain = comparison->rounds == 1 && !sides->unit ? 0.001 : 0;
    comparison->wall = compare_wall_times(&sides[BEFORE], &sides[AFTER], comparison->rounds, risk);
    comparison->cpu =
        compare_field(comparison, offsetof(struct series_run, cpu_s), 0, grain, CPU_SHARE * risk);
    for (size_t part = 0; part < PART_COUNT && !sides[BEFORE].is_imported && !sides[AFTER].is_imported;
         part++)
        comparison->parts[part] =
            compare_field(comparison, offsetof(struct series_run, part_s) + part * sizeof(double),
                          part == STATE_USER || part == PART_OTHER_THREADS ? 0 : 0.15, 0.001,
                          PARTS_SHARE * risk / PART_COUNT);
}

static double sum_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

/* Larger rows get more of the risk. Under no change, their size says nothing of their difference. */
static double weight_of(double *const values[SIDE_COUNT], size_t row, size_t rounds) {
    return sum_of(values[BEFORE] + row * rounds, rounds) + sum_of(values[AFTER] + row * rounds, rounds);
}

static double all_weights(double *const values[SIDE_COUNT], size_t count, size_t rounds) {
    return weight_of(values, 0, count * rounds);
}

static struct ratio compare_sampled(const struct comparison *comparison, double *const values[SIDE_COUNT],
                                    size_t row, double risk_for_each_second) {
    size_t rounds = comparison->rounds;
    return estimate_ratio(sampled(&comparison->sides[BEFORE], values[BEFORE] + row * rounds, rounds),
                          sampled(&comparison->sides[AFTER], values[AFTER] + row * rounds, rounds),
                          risk_for_each_second * weight_of(values, row, rounds));
}

static struct ratio unless_incomparable(struct ratio ratio, const struct match *match) {
    return is_comparable(match) ? ratio : (struct ratio){ratio.before, ratio.after, NAN, NAN, NAN};
}

static struct compared describe_function(const struct series *sides, const struct match *match) {
    const struct series_function *before = &sides[BEFORE].functions.items[match->ids[BEFORE]],
                                 *after = &sides[AFTER].functions.items[match->ids[AFTER]];
    bool is_better_before = before->kind == FUNCTION_KIND_NAMED && after->kind == FUNCTION_KIND_STRIPPED;
    const struct series_function *shown =
        !match->ids[AFTER] || (match->ids[BEFORE] && is_better_before) ? before : after;
    return (struct compared){shown->name, match->ids[BEFORE] ? before->name : shown->name, shown->host,
                             *match, .is_routine = shown->is_startup || shown->kind == FUNCTION_KIND_CUT};
}

static void compare_functions(struct comparison *comparison, double risk) {
    const struct matching *matching = &comparison->function_matching;
    size_t count = matching->matches.count, rounds = comparison->rounds;
    AUTO_FREE bool *is_folded = NEW_ARRAY(bool, count);
    for (size_t i = 0; i < count; i++)
        is_folded[i] = !is_comparable(&matching->matches.items[i]);
    struct function_times times[SIDE_COUNT];
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        function_times_init(&comparison->sides[side], rounds, matching->match_of[side], count, is_folded,
                            &times[side]);
    double *const totals[] = {times[BEFORE].total_s, times[AFTER].total_s}, *const selves[] = {
                                                                                times[BEFORE].self_s,
                                                                                times[AFTER].self_s};
    double total_risk = TOTALS_SHARE * risk / all_weights(totals, count, rounds),
           self_risk = SELVES_SHARE * risk / all_weights(selves, count, rounds);
    for (size_t i = 1; i < count; i++) {
        if (weight_of(totals, i, rounds) <= 0)
            continue;
        struct compared row = describe_function(comparison->sides, &matching->matches.items[i]);
        row.time = unless_incomparable(compare_sampled(comparison, totals, i, total_risk), &row.match);
        row.self = compare_sampled(comparison, selves, i, self_risk);
        if (stacks_differ(comparison->sides) &&
            row.time.before + row.time.after > 1.1 * (row.self.before + row.self.after))
            withhold_verdict(&row.time);
        /* Nameless code that only passes its time on says nothing. */
        row.is_routine |= strstr(row.name, "+0x") &&
                          row.self.before + row.self.after < 0.02 * (row.time.before + row.time.after) &&
                          is_comparable(&row.match);
        ARRAY_PUSH(comparison->functions, row);
    }
    function_times_deinit(&times[BEFORE]);
    function_times_deinit(&times[AFTER]);
}

struct stage_table {
    double *summed_s, *elapsed_s, *variances;
};

static struct ratio compare_stage(const struct comparison *comparison,
                                  const struct stage_table tables[SIDE_COUNT], const struct match *match,
                                  bool sums_threads, double risk) {
    struct readings readings[SIDE_COUNT];
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct series *series = &comparison->sides[side];
        uint32_t id = match->ids[side];
        bool is_sampled = !id || is_sampled_source(series->stages.items[id].source);
        readings[side] = (struct readings){
            (sums_threads ? tables[side].summed_s : tables[side].elapsed_s) + id * comparison->rounds,
            comparison->rounds, tables[side].variances[id], is_sampled ? series->runs.items->sample_s : 0};
    }
    struct ratio ratio = unless_incomparable(estimate_ratio(readings[BEFORE], readings[AFTER], risk), match);
    /* A mark that was added or removed is not work that was. */
    if (match->basis == MATCH_NONE && ratio.change != comparison->wall.change)
        withhold_verdict(&ratio);
    return ratio;
}

static double mean_device_s(const struct comparison *comparison, enum side side, uint32_t stage) {
    double seconds = 0;
    for (size_t round = 0; comparison->device_totals.count && round < comparison->rounds; round++)
        ARRAY_EACH (time, comparison->sides[side].runs.items[round].stages)
            seconds += time->stage == stage ? time->device_s : 0;
    return seconds / (double)comparison->rounds;
}

static void compare_stages(struct comparison *comparison, double risk) {
    const struct series *sides = comparison->sides;
    if (sides[BEFORE].is_imported || sides[AFTER].is_imported)
        return;
    struct matching matching;
    match_stages(sides, &comparison->function_matching, &matching);
    struct stage_table tables[SIDE_COUNT];
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        tables[side] = (struct stage_table){series_stage_times(&sides[side], comparison->rounds, true),
                                            series_stage_times(&sides[side], comparison->rounds, false),
                                            NEW_ARRAY(double, sides[side].stages.count)};
        ARRAY_EACH (time, sides[side].runs.items->stages)
            tables[side].variances[time->stage] = time->variance;
    }
    for (size_t i = 1; i < matching.matches.count; i++) {
        const struct match *match = &matching.matches.items[i];
        enum side side = match->ids[AFTER] ? AFTER : BEFORE;
        const struct series_stage *stages = sides[side].stages.items, *shown = &stages[match->ids[side]];
        double each_risk = STAGES_SHARE * risk / 2 / (double)(matching.matches.count - 1);
        struct compared row = {shown->name,
                               match->ids[BEFORE] ? sides[BEFORE].stages.items[match->ids[BEFORE]].name
                                                  : shown->name,
                               "",
                               *match,
                               compare_stage(comparison, tables, match, true, each_risk),
                               .is_routine = shown->source == SOURCE_PHASE,
                               compare_stage(comparison, tables, match, false, each_risk),
                               shown->parent ? stages[shown->parent].name : NULL,
                               {mean_device_s(comparison, BEFORE, match->ids[BEFORE]),
                                mean_device_s(comparison, AFTER, match->ids[AFTER])}};
        if (row.time.before + row.time.after + row.device_s[BEFORE] + row.device_s[AFTER] > 0)
            ARRAY_PUSH(comparison->stages, row);
    }
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        free(tables[side].summed_s);
        free(tables[side].elapsed_s);
        free(tables[side].variances);
    }
    matching_deinit(&matching);
}

bool stacks_differ(const struct series sides[SIDE_COUNT]) {
    return sides[BEFORE].runs.items->cpu_s > 0.02 && sides[AFTER].runs.items->cpu_s > 0.02 &&
           fabs(sides[BEFORE].whole_stacks - sides[AFTER].whole_stacks) > 0.3;
}

static void withhold_all(struct comparison *comparison) {
    withhold_verdict(&comparison->wall);
    withhold_verdict(&comparison->cpu);
    for (size_t part = 0; part < PART_COUNT; part++)
        withhold_verdict(&comparison->parts[part]);
    struct compared_rows *const all[] = {&comparison->stages, &comparison->functions, &comparison->kernels,
                                         &comparison->device_totals};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        ARRAY_EACH (row, *all[i]) {
            withhold_verdict(&row->time);
            withhold_verdict(&row->self);
            withhold_verdict(&row->elapsed);
        }
    }
}

static double size_of(const struct ratio *ratio) {
    return GREATER(ratio->before, ratio->after);
}

/* Where a change arose comes before the callers that only inherit it, and those before what is merely large.
 */
static int compare_interest(const void *left, const void *right) {
    const struct compared *rows[] = {left, right};
    double keys[2][3];
    for (size_t i = 0; i < 2; i++) {
        const struct compared *row = rows[i];
        keys[i][0] = is_changed(&row->self) && is_changed(&row->time) ? fabs(ratio_gain(&row->self)) : 0;
        keys[i][1] = is_changed(&row->time) ? pow(ratio_gain(&row->time), 2) / size_of(&row->time) : 0;
        keys[i][2] = (is_comparable(&row->match) ? size_of(&row->self) : 0) + size_of(&row->time) / 10;
    }
    for (size_t i = 0; i < 3; i++)
        if (keys[0][i] != keys[1][i])
            return ORDER(keys[1][i], keys[0][i]);
    return strcmp(rows[0]->name, rows[1]->name);
}

void comparison_init(const struct series sides[SIDE_COUNT], size_t rounds, double risk, enum trials_end end,
                     struct comparison *comparison) {
    *comparison = (struct comparison){sides, rounds, end};
    match_functions(sides, &comparison->function_matching);
    compare_totals(comparison, risk);
    compare_functions(comparison, risk);
    compare_kernels(comparison, STAGES_SHARE * risk / 2);
    compare_stages(comparison, comparison->device_totals.count ? risk / 2 : risk);
    bool is_damaged = sides[BEFORE].is_damaged || sides[AFTER].is_damaged;
    if (is_damaged)
        withhold_all(comparison);
    ARRAY_SORT(comparison->functions, compare_interest);
    ARRAY_SORT(comparison->stages, compare_interest);
    warn_of_comparison(comparison);
    if (!comparison->is_unrelated && !is_damaged)
        explain_comparison(comparison);
}

void comparison_deinit(struct comparison *comparison) {
    matching_deinit(&comparison->function_matching);
    ARRAY_FREE(comparison->stages);
    ARRAY_FREE(comparison->functions);
    ARRAY_FREE(comparison->kernels);
    ARRAY_FREE(comparison->device_totals);
    ARRAY_FREE(comparison->findings);
    remarks_deinit(&comparison->explanations);
    remarks_deinit(&comparison->warnings);
}
