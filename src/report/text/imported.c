#include "report/text/imported.h"

#include "base/text.h"
#include "profile/ranking.h"
#include "report/text/figures.h"

#include <inttypes.h>

static bool has_thread_ids(const struct profile *profile) {
    return profile->threads.count && profile->threads.items[0].tid;
}

void describe_imported_totals(const struct profile *profile, struct buffer *text) {
    const struct profile_run *run = &profile->run;
    if (run->wall_s > 0)
        buffer_format(text, "%s wall, ", seconds_figure(run->wall_s, GREATER(run->wall_s, run->cpu_s)).text);
    buffer_format(text, "%s ", cost_figure(profile, run->cpu_s).text);
    text_put_printable(text, run->unit ? run->unit : "sampled");
    if (profile->threads.count > 1)
        buffer_format(text, ", %s threads", grouped(profile->threads.count).text);
    if (run->process_count > 1)
        buffer_format(text, " in %s processes", grouped(run->process_count).text);
}

void describe_imported_source(const struct profile *profile, struct buffer *text) {
    const struct profile_run *run = &profile->run;
    if (run->samples && !(run->unit && !strcmp(run->unit, "samples")))
        buffer_format(text, "%s sample%s ", grouped(run->samples).text, run->samples == 1 ? "" : "s");
    buffer_append(text, "from ");
    text_put_printable(text, run->engine);
    if (run->lost_samples)
        buffer_format(text, " (%s lost)", grouped(run->lost_samples).text);
    if (run->samples && !(run->flags & RUN_STACKS_AS_GIVEN))
        buffer_format(text, ", %.4g%% whole stacks", floor(1000 * run->complete_stacks + 1e-6) / 10);
}

static void print_no_waits(const struct profile *profile, struct section_limits limits,
                           struct screen *screen) {
    (void)profile, (void)limits;
    screen_paragraph(screen, STYLE_PLAIN, "",
                     "An imported profile has no waits. `whyslow record` sees them.");
}

static void print_no_timeline(const struct profile *profile, struct section_limits limits,
                              struct screen *screen) {
    (void)profile, (void)limits;
    screen_paragraph(screen, STYLE_PLAIN, "",
                     "An imported profile has no timeline. `whyslow record` makes one.");
}

static void print_no_findings(const struct profile *profile, struct section_limits limits,
                              struct screen *screen) {
    (void)profile, (void)limits;
    screen_paragraph(
        screen, STYLE_PLAIN, "",
        "An imported profile has no findings, which need waits and addresses. `whyslow record` gets them.");
}

static const char *cost_title(const struct profile *profile) {
    return profile->run.unit ? "total" : "CPU";
}

static void print_imported_threads(const struct profile *profile, struct section_limits limits,
                                   struct screen *screen) {
    if (!has_thread_ids(profile)) {
        screen_paragraph(screen, STYLE_PLAIN, "", "The imported profile does not tell threads apart.");
        return;
    }
    AUTO_RANKING ranking = rank_threads(profile);
    bool sees_kernel = profile->run.flags & RUN_SAMPLES_KERNEL;
    AUTO_TABLE table = {{{"Thread", FIT_CUT_END},
                         {"id", .is_right_aligned = true},
                         TIME_COLUMN(cost_title(profile)),
                         {sees_kernel ? "in the kernel" : "", .is_right_aligned = true, .is_optional = true},
                         {"process", .is_right_aligned = true, .is_optional = true}}};
    size_t shown = LESSER(ranking.count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_thread *thread = &profile->threads.items[ranking.items[i].id];
        table_add(&table, STYLE_PLAIN, "%s", thread->name);
        table_add(&table, STYLE_PLAIN, "%" PRIu64, thread->tid);
        add_time_cell(&table, profile, thread->cpu_s, false);
        table_add(&table, STYLE_PLAIN, "%s",
                  sees_kernel ? cost_figure(profile, thread->state_s[STATE_KERNEL]).text : "");
        table_add(&table, STYLE_FAINT, "%" PRIu64, thread->pid);
    }
    table_print(&table, screen);
    print_rows_left(ranking.count - shown, limits, screen);
}

static void print_imported_stages(const struct profile *profile, struct section_limits limits,
                                  struct screen *screen) {
    AUTO_RANKING ranking = rank_stages(profile);
    ARRAY_EACH (ranked, ranking)
        ranked->cost = profile->stages.items[ranked->id].cpu_s;
    ranking_sort(&ranking);
    AUTO_TABLE table = {
        {{"Stage", FIT_NAME}, TIME_COLUMN(cost_title(profile)), {"", FIT_NAME, .is_optional = true}}};
    size_t shown = LESSER(ranking.count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_stage *stage = &profile->stages.items[ranking.items[i].id];
        table_add(&table, STYLE_PLAIN, "%s%s", stage->name, stage->is_remainder ? " (the rest)" : "");
        add_time_cell(&table, profile, stage->cpu_s, true);
        table_add(&table, STYLE_FAINT, "%s%s", stage->parent ? "within " : "",
                  profile->stages.items[stage->parent].name);
    }
    if (shown)
        table_print(&table, screen);
    else
        screen_paragraph(screen, STYLE_PLAIN, "", "No sample fell in a stage.");
    print_rows_left(ranking.count - shown, limits, screen);
}

static void print_nothing(const struct profile *profile, struct section_limits limits,
                          struct screen *screen) {
    (void)profile, (void)limits, (void)screen;
}

static void print_calls_if_seen(const struct profile *profile, struct section_limits limits,
                                struct screen *screen) {
    if (!(profile->run.flags & RUN_SAMPLES_KERNEL)) {
        screen_paragraph(screen, STYLE_PLAIN, "", "The imported profile does not show system calls.");
        return;
    }
    AUTO_RANKING ranking = rank_system_calls(profile);
    AUTO_TABLE table = {{{"System call", FIT_CUT_END},
                         TIME_COLUMN(cost_title(profile)),
                         ERROR_COLUMN,
                         {"chiefly from", FIT_NAME, .is_optional = true}}};
    size_t shown = LESSER(ranking.count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_function *call = &profile->functions.items[ranking.items[i].id];
        table_add(&table, STYLE_PLAIN, "%s", call->call_name);
        add_time_cell(&table, profile, call->cost.total_s, true);
        add_error_cell(&table, profile, call->cost.total_s, call->cost.total_samples);
        table_add(&table, STYLE_FAINT, "%s", profile->functions.items[call->host].name);
    }
    if (shown)
        table_print(&table, screen);
    else
        screen_paragraph(screen, STYLE_PLAIN, "", "No sample is known to be in a system call.");
    print_rows_left(ranking.count - shown, limits, screen);
}

section_printer *printer_for(const struct profile *profile, section_printer *usual) {
    static const struct {
        section_printer *usual, *imported;
    } stand_ins[] = {{print_waits, print_no_waits},           {print_timeline, print_no_timeline},
                     {print_threads, print_imported_threads}, {print_stages, print_imported_stages},
                     {print_brief_stages, print_nothing},     {print_system_calls, print_calls_if_seen},
                     {print_findings, print_no_findings}};
    for (size_t i = 0; profile_is_imported(profile) && i < COUNT_OF(stand_ins); i++)
        if (stand_ins[i].usual == usual)
            return stand_ins[i].imported;
    return usual;
}
