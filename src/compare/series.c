#include "compare/series.h"

#include "base/file.h"
#include "capture/capture.h"
#include "compare/ratio.h"
#include "compare/series_code.h"
#include "merge/examine.h"
#include "profile/hosts.h"
#include "profile/terms.h"

#define START_SCATTER_S 0.001

static void describe(struct series *series, const struct capture *capture, const struct profile *profile) {
    const struct profile_run *run = &profile->run;
    AUTO_FREE char *command = command_line(profile);
    series->command = series_text(series, command);
    series->program = series_text(series, run->command.count ? path_name(run->command.items[0]) : "");
    series->host = series_text(series, run->host);
    series->engine = series_text(series, run->engine);
    series->unit = run->unit ? series_text(series, run->unit) : NULL;
    series->cpu_count = run->cpu_count;
    series->period_ns = run->period_ns;
    series->cache_bytes = capture->machine.cache_bytes[2];
    series->is_imported = profile_is_imported(profile);
    series->part_count = GREATER(profile->ranks.count, 1);
    series->whole_stacks = run->flags & RUN_STACKS_AS_GIVEN ? -1 : run->complete_stacks;
    series->is_exact = run->unit && !strcmp(run->engine, "callgrind");
    ARRAY_EACH (warning, profile->warnings)
        series->is_damaged |= warning->is_about_damage;
    series->has_exit_status = run->has_exit_status;
    series->exit_status = run->exit_status;
}

/* Waits for a CPU, a disk or a network depend on more than the program. */
static double variance_of_waits(const double state_s[STATE_COUNT]) {
    return pow(state_s[STATE_RUNNABLE] / 2, 2) + pow((state_s[STATE_FILE] + state_s[STATE_STREAM] +
                                                      state_s[STATE_TRANSFER] + state_s[STATE_PAGING]) /
                                                         4,
                                                     2);
}

/* Of the sum, were the calls drawn again. */
static double variance_of_calls(const struct call_times *times) {
    if (!times->has_percentiles)
        return 0;
    return (double)times->calls * pow((times->p95_s - times->median_s) / 1.645, 2) +
           pow(times->slowest_s - times->median_s, 2);
}

/* The first thread of the process that works most, unless that is only a part of the run: a script that
 * starts the program merely waits for it. */
static size_t find_main_thread(const struct profile *profile) {
    AUTO_MAP positions = {0};
    AUTO_FREE double *cpu_s = NEW_ARRAY(double, profile->threads.count + 1);
    ARRAY_EACH (thread, profile->threads)
        if (thread->is_first && thread->wall_s > 0.8 * profile->run.wall_s)
            map_put_id(&positions, thread->pid, (uint32_t)(thread - profile->threads.items) + 1);
    ARRAY_EACH (thread, profile->threads)
        cpu_s[map_id(&positions, thread->pid)] += thread->cpu_s;
    size_t main = profile->focus;
    for (size_t i = 0; i < profile->threads.count; i++)
        main = cpu_s[i + 1] > cpu_s[main + 1] ? i : main;
    return main;
}

static void add_main_thread(struct series *series, const struct profile *profile, struct series_run *run) {
    if (profile_is_imported(profile) || !profile->threads.items || !profile->threads.count)
        return;
    size_t main = find_main_thread(profile);
    const struct profile_thread *thread = &profile->threads.items[main];
    for (size_t state = 0; state < STATE_COUNT; state++)
        run->part_s[state] = thread->state_s[state];
    run->part_s[PART_OTHER_THREADS] = GREATER(profile->run.cpu_s - thread->cpu_s, 0);
    run->wall_variance += variance_of_waits(thread->state_s);

    AUTO_FREE double(*waits_s)[STATE_COUNT] = allocate_zeroed(profile->functions.count, sizeof *waits_s);
    double longest_s[STATE_COUNT] = {0};
    ARRAY_EACH (sample, profile->samples) {
        if (sample->thread != main || sample->state < STATE_BLOCKED)
            continue;
        uint32_t function = profile->lines.items[asking_line(profile, sample->node)].function;
        if (function && (waits_s[function][sample->state] += sample->wait_s) > longest_s[sample->state]) {
            longest_s[sample->state] = waits_s[function][sample->state];
            series->wait_places[sample->state] = series_text(series, profile->functions.items[function].name);
        }
    }
}

static uint32_t stage_id(struct series *series, const struct profile_stage *stage) {
    uint32_t key = strings_intern(&series->strings, stage->name), id = map_id(&series->stage_ids, key);
    if (!id) {
        map_put_id(&series->stage_ids, key, id = (uint32_t)series->stages.count);
        ARRAY_PUSH(
            series->stages,
            (struct series_stage){strings_text(&series->strings, key), stage->source,
                                  is_sampled_source(stage->source) ? map_id(&series->function_ids, key) : 0});
    }
    return id;
}

static void add_use(struct series_stage *stage, const struct thread_use *use) {
    stage->runs++;
    for (enum use kind = 0; kind < USE_COUNT; kind++)
        stage->use.seconds[kind] += use->seconds[kind];
}

static void add_stages(struct series *series, const struct profile *profile, struct series_run *run) {
    if (!series->stages.count)
        ARRAY_PUSH(series->stages, (struct series_stage){""});
    if (profile_is_imported(profile) || !profile->stages.count)
        return;
    AUTO_FREE struct thread_use *uses = find_thread_use(profile);
    add_use(series->stages.items, uses);
    AUTO_MAP seen = {0};
    double of_calls = variance_of_calls(&profile->frames.times);
    for (size_t i = 1; i < profile->stages.count; i++) {
        const struct profile_stage *stage = &profile->stages.items[i];
        uint32_t id = stage->is_shown && stage->source != SOURCE_FRAME ? stage_id(series, stage) : 0;
        if (!id || map_id(&seen, id))
            continue;
        map_put_id(&seen, id, 1);
        uint32_t parent = stage->parent ? stage_id(series, &profile->stages.items[stage->parent]) : 0;
        series->stages.items[id].parent = parent;
        series->stages.items[id].is_remainder = stage->is_remainder;
        add_use(&series->stages.items[id], &uses[i]);
        ARRAY_PUSH(run->stages,
                   (struct stage_time){id, stage->wall_s, uses[i].seconds[USE_ELAPSED],
                                       variance_of_calls(&stage->times) + variance_of_waits(stage->state_s) +
                                           pow(stage->wall_error_s / 1.96, 2),
                                       stage->device_s});
        if (stage->thread_count == 1)
            of_calls = GREATER(of_calls, variance_of_calls(&stage->times));
    }
    run->wall_variance += of_calls;
}

static void add_device_times(struct series *series, const struct profile *profile, struct series_run *run) {
    if (!has_devices(&profile->devices))
        return;
    bool is_any_partial = false;
    ARRAY_EACH (operation, profile->devices.operations) {
        const struct device_cost *cost = &operation->cost;
        is_any_partial |= cost->untimed_calls > 0;
        if (operation->kind == OPERATION_KERNEL && cost->calls)
            ARRAY_PUSH(run->device_times,
                       (struct device_time){
                           series_text(series, operation->name), cost->device_s,
                           GREATER(operation->squares - pow(cost->device_s, 2) / (double)cost->calls, 0),
                           .is_partial = cost->untimed_calls > 0});
    }
    struct device_totals totals = device_totals_of(&profile->devices);
    ARRAY_PUSH(run->device_times,
               (struct device_time){"all kernels", totals.kernel_s, .is_total = true, is_any_partial});
    ARRAY_PUSH(run->device_times, (struct device_time){"all transfers", totals.transfer_s,
                                                       pow(totals.transfer_s / 10, 2), true, is_any_partial});
    ARRAY_PUSH(run->device_times,
               (struct device_time){"all compiling", totals.compile_s, pow(totals.compile_s / 10, 2), true});
}

/* For the run that is being added. */
static void tally_run(const struct series *series, struct run_tally *runs) {
    runs->count += runs->latest != series->runs.count + 1;
    runs->latest = series->runs.count + 1;
}

static struct series_finding *finding_like(struct series *series, enum cause cause, uint32_t function) {
    ARRAY_EACH (known, series->findings)
        if (known->cause == cause && known->function == function)
            return known;
    ARRAY_PUSH(series->findings, (struct series_finding){cause, function});
    return &series->findings.items[series->findings.count - 1];
}

static void add_findings(struct series *series, const struct profile *profile, const uint32_t *function_ids) {
    ARRAY_EACH (finding, profile->findings) {
        struct series_finding *known =
            finding_like(series, finding->cause, function_ids[node_function(profile, finding->node)]);
        known->cause_name = series_text(series, finding->cause_name);
        known->headline = series_text(series, finding->headline);
        tally_run(series, &known->runs);
        known->share += finding->share;
    }
}

static struct series_warning *warning_like(struct series *series, const struct profile_warning *warning) {
    const char *kind = series_text(series, warning->kind);
    ARRAY_EACH (known, series->warnings)
        if (known->kind == kind)
            return known;
    ARRAY_PUSH(series->warnings, (struct series_warning){kind, series_text(series, warning->message)});
    return &series->warnings.items[series->warnings.count - 1];
}

static void add_run(struct series *series, const struct capture *capture, const struct profile *profile) {
    const struct profile_run *whole = &profile->run;
    struct series_run run = {whole->wall_s > 0 ? whole->wall_s : NAN, pow(START_SCATTER_S, 2), whole->cpu_s,
                             whole->samples ? whole->cpu_s / (double)whole->samples
                                            : (double)whole->period_ns / 1e9,
                             .working_threads = count_working_threads(profile)};
    describe(series, capture, profile);
    AUTO_FREE uint32_t *function_ids = add_code(series, capture, profile, &run);
    add_main_thread(series, profile, &run);
    add_stages(series, profile, &run);
    add_device_times(series, profile, &run);
    add_findings(series, profile, function_ids);
    ARRAY_EACH (warning, profile->warnings)
        tally_run(series, &warning_like(series, warning)->runs);
    ARRAY_PUSH(series->runs, run);
}

bool series_add(struct series *series, const struct capture *capture, const struct search_paths *paths,
                struct error *error) {
    struct profile profile;
    struct profile_filter filter = WHOLE_RUN;
    filter.folds_kernel = true;
    bool is_sound = examine_capture(capture, filter, paths, &profile, error);
    if (is_sound)
        add_run(series, capture, &profile);
    profile_deinit(&profile);
    return is_sound;
}

void series_deinit(struct series *series) {
    ARRAY_EACH (run, series->runs) {
        ARRAY_FREE(run->nodes);
        ARRAY_FREE(run->stages);
        ARRAY_FREE(run->device_times);
    }
    ARRAY_FREE(series->runs);
    ARRAY_FREE(series->functions);
    ARRAY_FREE(series->nodes);
    ARRAY_FREE(series->stages);
    ARRAY_FREE(series->findings);
    ARRAY_FREE(series->warnings);
    map_deinit(&series->function_ids);
    map_deinit(&series->node_ids);
    map_deinit(&series->stage_ids);
    strings_deinit(&series->strings);
    *series = (struct series){0};
}

size_t series_working_threads(const struct series *series) {
    AUTO_FREE double *counts = NEW_ARRAY(double, series->runs.count);
    for (size_t i = 0; i < series->runs.count; i++)
        counts[i] = (double)series->runs.items[i].working_threads;
    return series->runs.count ? (size_t)lround(trimmed_mean(counts, series->runs.count)) : 0;
}

double *series_stage_times(const struct series *series, size_t count, bool sums_threads) {
    double *times = NEW_ARRAY(double, series->stages.count *count);
    for (size_t i = 0; i < count; i++)
        ARRAY_EACH (time, series->runs.items[i].stages)
            times[time->stage * count + i] = sums_threads ? time->wall_s : time->elapsed_s;
    return times;
}
