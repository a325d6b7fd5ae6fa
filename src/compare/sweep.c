#include "compare/sweep.h"

#include "base/figure.h"
#include "compare/comparison.h"
#include "profile/ranking.h"

#define WORTH_A_ROW 0.01
#define FEWEST_FOR_REASON 10 /* samples in a run */

struct column_of_runs {
    const struct series_stage *stage; /* NULL if this setting lacks it */
    struct readings readings;
};

static struct scaling_point point_of(const struct sweep *sweep, const struct trials *trials,
                                     const struct column_of_runs *columns, size_t index) {
    const struct series_stage *stage = columns[index].stage;
    struct scaling_point point = {(double)sweep->settings[index].threads,
                                  (double)GREATER(trials->series[index].cpu_count, 1)};
    for (enum use kind = 0; kind < USE_COUNT; kind++)
        point.use.seconds[kind] = stage->use.seconds[kind] / (double)GREATER(stage->runs, 1);
    return point;
}

/* At the lowest count that surely falls short. */
static void find_limit(const struct sweep *sweep, const struct trials *trials,
                       const struct column_of_runs *columns, struct swept_row *row) {
    row->limited_at = sweep->base;
    for (size_t i = 0; i < sweep->count; i++) {
        const struct swept_time *time = &row->times[i];
        bool is_short =
            time->efficiency < SCALES_WELL && time->efficiency * time->time.value < 0.95 * time->time.low;
        if (is_short && (row->limited_at == sweep->base ||
                         sweep->settings[i].threads < sweep->settings[row->limited_at].threads))
            row->limited_at = i;
    }
    if (row->limited_at == sweep->base ||
        row->times[sweep->base].time.after < FEWEST_FOR_REASON * trials->series->runs.items->sample_s)
        return;
    struct scaling_point base = point_of(sweep, trials, columns, sweep->base),
                         more = point_of(sweep, trials, columns, row->limited_at);
    struct buffer evidence = {0};
    row->limit = find_scaling_limit(&base, &more, &evidence);
    row->evidence = row->limit ? buffer_release_text(&evidence) : NULL;
}

static void find_best(const struct sweep *sweep, const struct column_of_runs *columns, double risk,
                      struct swept_row *row) {
    size_t fastest = 0;
    for (size_t i = 0; i < sweep->count; i++)
        if (columns[i].stage &&
            (!columns[fastest].stage || row->times[i].time.after < row->times[fastest].time.after))
            fastest = i;
    row->best = fastest;
    for (size_t i = 0; i < sweep->count; i++) {
        struct ratio against = estimate_ratio(columns[fastest].readings, columns[i].readings, risk);
        row->times[i].is_as_good = columns[i].stage && against.change != CHANGE_SLOWER;
        /* Noise is no reason to prefer one that looks much slower. */
        if (row->times[i].is_as_good && against.value < 1.05 &&
            sweep->settings[i].threads < sweep->settings[row->best].threads)
            row->best = i;
    }
}

static void add_row(struct sweep *sweep, const struct trials *trials, const char *name,
                    const struct column_of_runs *columns) {
    struct swept_row row = {name, NEW_ARRAY(struct swept_time, sweep->count)};
    /* The fastest is picked afterwards, so every pair counts. */
    double risk = trials->risk / (double)GREATER(sweep->count * (sweep->count - 1) / 2, 1);
    for (size_t i = 0; i < sweep->count; i++) {
        struct swept_time *time = &row.times[i];
        time->time = estimate_ratio(columns[sweep->base].readings, columns[i].readings, risk);
        if (i == sweep->base && columns[i].stage)
            time->time = (struct ratio){time->time.before, time->time.before, 1, 1, 1, CHANGE_SAME};
        time->speedup = 1 / time->time.value;
        time->efficiency = sweep->variable ? NAN
                                           : time->speedup * (double)sweep->settings[sweep->base].threads /
                                                 (double)sweep->settings[i].threads;
    }
    find_best(sweep, columns, risk, &row);
    find_limit(sweep, trials, columns, &row);
    ARRAY_PUSH(sweep->rows, row);
}

static void add_whole_run(struct sweep *sweep, const struct trials *trials, struct column_of_runs *columns) {
    size_t rounds = trials->rounds;
    AUTO_FREE double *walls = NEW_ARRAY(double, sweep->count *rounds);
    AUTO_FREE double *cpus = NEW_ARRAY(double, rounds);
    for (size_t i = 0; i < sweep->count; i++) {
        const struct series *series = &trials->series[i];
        for (size_t run = 0; run < rounds; run++) {
            walls[i * rounds + run] = series->runs.items[run].wall_s;
            cpus[run] = series->runs.items[run].cpu_s;
        }
        sweep->settings[i].cpu_s = trimmed_mean(cpus, rounds);
        columns[i] = (struct column_of_runs){series->stages.items,
                                             {walls + i * rounds, rounds, series->runs.items->wall_variance}};
    }
    add_row(sweep, trials, "", columns);
}

static double longest_time(const struct swept_row *row, size_t count) {
    double longest_s = 0;
    for (size_t i = 0; i < count; i++)
        longest_s = fmax(longest_s, row->times[i].time.after);
    return longest_s;
}

static void sort_stages(struct sweep *sweep) {
    AUTO_RANKING ranking = {0};
    for (uint32_t i = 1; i < sweep->rows.count; i++)
        ARRAY_PUSH(ranking, (struct ranked){i, longest_time(&sweep->rows.items[i], sweep->count)});
    ranking_sort(&ranking);
    AUTO_FREE struct swept_row *rows = copy_bytes(sweep->rows.items, sweep->rows.count * sizeof *rows);
    for (size_t i = 0; i < ranking.count; i++)
        sweep->rows.items[i + 1] = rows[ranking.items[i].id];
}

/* Phases are chosen afresh in each run, so one that is often missing has no time to compare. */
static bool is_worth_a_row(const struct series *series, const struct series_stage *stage) {
    double whole_s = series->stages.items->use.seconds[USE_ELAPSED];
    return stage->runs &&
           (!is_sampled_source(stage->source) || (stage->use.seconds[USE_ELAPSED] >= WORTH_A_ROW * whole_s &&
                                                  5 * stage->runs >= 4 * series->runs.count));
}

struct stage_index {
    double *times;
    struct map ids; /* by the hash of a name */
};

static uint64_t name_hash(const char *name) {
    return hash_text(name);
}

static void add_stage(struct sweep *sweep, const struct trials *trials, const struct stage_index *indexes,
                      const char *name, struct column_of_runs *columns) {
    size_t rounds = trials->rounds;
    AUTO_FREE double *unknown = NEW_ARRAY(double, rounds);
    for (size_t run = 0; run < rounds; run++)
        unknown[run] = NAN;
    for (size_t i = 0; i < sweep->count; i++) {
        const struct series *series = &trials->series[i];
        uint32_t id = map_id(&indexes[i].ids, name_hash(name));
        const struct series_stage *stage = &series->stages.items[id];
        double grain = is_sampled_source(stage->source) ? series->runs.items->sample_s : 0;
        const double *times = indexes[i].times + id * rounds;
        columns[i] = id && trimmed_mean(times, rounds) > 0
                         ? (struct column_of_runs){stage, {times, rounds, *times * grain, grain}}
                         : (struct column_of_runs){NULL, {unknown, rounds}};
    }
    add_row(sweep, trials, name, columns);
}

static void add_stages(struct sweep *sweep, const struct trials *trials, struct column_of_runs *columns) {
    AUTO_FREE struct stage_index *indexes = NEW_ARRAY(struct stage_index, sweep->count);
    for (size_t i = 0; i < sweep->count; i++) {
        const struct series *series = &trials->series[i];
        indexes[i].times = series_stage_times(series, trials->rounds, false);
        for (uint32_t id = 1; id < series->stages.count; id++)
            if (series->stages.items[id].source != SOURCE_PHASE ||
                is_worth_a_row(series, &series->stages.items[id]))
                map_put_id(&indexes[i].ids, name_hash(series->stages.items[id].name), id);
    }
    AUTO_MAP done = {0};
    for (const struct series *series = trials->series; series < trials->series + sweep->count; series++) {
        for (uint32_t id = 1; id < series->stages.count; id++) {
            const struct series_stage *stage = &series->stages.items[id];
            if (is_worth_a_row(series, stage) && !map_id(&done, name_hash(stage->name))) {
                map_put_id(&done, name_hash(stage->name), 1);
                add_stage(sweep, trials, indexes, stage->name, columns);
            }
        }
    }
    for (size_t i = 0; i < sweep->count; i++) {
        free(indexes[i].times);
        map_deinit(&indexes[i].ids);
    }
    sort_stages(sweep);
}

void sweep_conclude(struct sweep *sweep, const struct trials *trials) {
    sweep->rounds = trials->rounds;
    sweep->end = trials->end;
    AUTO_FREE struct column_of_runs *columns = NEW_ARRAY(struct column_of_runs, sweep->count);
    add_whole_run(sweep, trials, columns);
    add_stages(sweep, trials, columns);
    judge_obedience(sweep, trials);
    const struct series *base = &trials->series[sweep->base];
    for (size_t i = 0; i < sweep->count; i++) {
        add_run_warnings(&sweep->warnings, &trials->series[i], trials->contenders[i].label);
        if (trials->series[i].exit_status != base->exit_status)
            add_remark(&sweep->warnings, "exit-status",
                       "%s ends with exit status %u, and %s with %u. They may not have done the same work.",
                       trials->contenders[i].label, (unsigned)trials->series[i].exit_status,
                       trials->contenders[sweep->base].label, (unsigned)base->exit_status);
    }
}

bool is_all_alike(const struct sweep *sweep, const struct swept_row *row) {
    for (size_t i = 0; i < sweep->count; i++)
        if (!row->times[i].is_as_good && !isnan(row->times[i].time.after))
            return false;
    return true;
}

void sweep_deinit(struct sweep *sweep, struct trials *trials) {
    for (size_t i = 0; i < trials->count; i++) {
        contender_deinit(&trials->contenders[i]);
        series_deinit(&trials->series[i]);
    }
    free(trials->contenders);
    free(trials->series);
    ARRAY_EACH (row, sweep->rows) {
        free(row->times);
        free(row->evidence);
    }
    ARRAY_FREE(sweep->rows);
    remarks_deinit(&sweep->warnings);
}

static void put_setting(const struct sweep *sweep, size_t index, struct buffer *text) {
    const struct setting *setting = &sweep->settings[index];
    if (sweep->variable)
        buffer_format(text, "%s=%s", sweep->variable, setting->value);
    else
        buffer_format(text, "%zu thread%s", setting->threads, setting->threads == 1 ? "" : "s");
}

char *sweep_answer(const struct sweep *sweep) {
    const struct swept_row *run = sweep->rows.items;
    const struct swept_time *best = &run->times[run->best];
    struct buffer text = {0};
    if (sweep->count > 1 && is_all_alike(sweep, run))
        return copy_text("No setting is measurably faster than another.");
    buffer_append(&text, "Best: ");
    put_setting(sweep, run->best, &text);
    buffer_format(&text, ", in %s", duration_figure(best->time.after).text);
    if (run->best != sweep->base) {
        buffer_format(&text, ", which is %.2f times as fast as ", best->speedup);
        put_setting(sweep, sweep->base, &text);
    }
    for (size_t i = 0, listed = 0; i < sweep->count; i++) {
        if (i != run->best && run->times[i].is_as_good) {
            buffer_append(&text, listed++ ? ", " : ". Not measurably different: ");
            put_setting(sweep, i, &text);
        }
    }
    buffer_byte(&text, '.');
    return buffer_release_text(&text);
}
