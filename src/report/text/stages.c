/* The table of stages, each under the one that it mostly runs in. */
#include "base/text.h"
#include "profile/ranking.h"
#include "profile/waits.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

#include <math.h>

enum { DEEPEST_INDENT = 8, FEWEST_SAMPLES = 5 };

struct stage_rows {
    const struct profile *profile;
    struct ranking shown; /* by wall time */
    bool has_calls, has_device, is_detailed;
};

static const char *chief_wait(const struct profile_stage *stage) {
    enum thread_state wait =
        stage->cpu_s > 0.1 * stage->state_s[STATE_RUNNABLE] ? STATE_SLEEP : STATE_RUNNABLE;
    for (enum thread_state state = STATE_BLOCKED; state < STATE_COUNT; state++)
        if (!is_wait_for_thread(state) && stage->state_s[state] > stage->state_s[wait])
            wait = state;
    return thread_state_words(wait);
}

/* The largest part, and the next if that is not most of it. */
static void describe_activities(const struct profile_stage *stage, size_t most_parts, struct buffer *text) {
    const char *const words[ACTIVITY_COUNT] = {
        "vector arithmetic",      "scalar work",   "waiting for memory", "copying and allocation",
        "thread synchronization", "in the kernel", chief_wait(stage),    "interpreting Python",
        "in the device's driver", "unknown"};
    const char *const short_words[ACTIVITY_COUNT] = {"vector",        "scalar", "memory",  "copying",
                                                     "synchronizing", "kernel", "waiting", "Python",
                                                     "driver",        "unknown"};
    AUTO_RANKING parts = {0};
    double all_s = 0;
    /* A wait for a CPU says more of the machine than of the stage. */
    double queued_s =
        stage->cpu_s > 0.1 * stage->state_s[STATE_RUNNABLE] ? stage->state_s[STATE_RUNNABLE] : 0;
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        ARRAY_PUSH(parts, (struct ranked){activity, GREATER(stage->activity_s[activity] -
                                                                (activity == ACTIVITY_WAITS ? queued_s : 0),
                                                            0)});
        all_s += parts.items[activity].cost;
    }
    ranking_sort(&parts);
    if (stage->cpu_samples < FEWEST_SAMPLES &&
        !(stage->activity_s[ACTIVITY_WAITS] + stage->activity_s[ACTIVITY_SYNCHRONIZATION] +
              stage->activity_s[ACTIVITY_DEVICE] >
          2 * stage->cpu_s))
        return;
    if (parts.items[0].cost >= 0.8 * all_s) {
        buffer_append(text, words[parts.items[0].id]);
        return;
    }
    for (size_t i = 0; i < most_parts && parts.items[i].cost >= 0.1 * all_s; i++)
        buffer_format(text, "%s%s %s", i ? ", " : "", short_words[parts.items[i].id],
                      percent_figure(parts.items[i].cost / all_s).text);
}

static void add_mostly_cell(struct table *table, const struct profile *profile,
                            const struct profile_stage *stage, size_t most_parts) {
    bool is_pooled = stage->pool_cpu_s > 0.1 * GREATER(stage->cpu_s, stage->wall_s);
    AUTO_BUFFER activities = {0};
    describe_activities(stage, most_parts, &activities);
    const char *what = buffer_text(&activities), *comma = *what ? ", " : "";
    if (is_pooled)
        table_add(table, STYLE_FAINT, "%s%son %.1f CPUs", what, comma,
                  stage->cpu_s /
                      GREATER(stage->wall_s, stage->cpu_s / (double)GREATER(profile->run.cpu_count, 1)));
    else if (stage->thread_count > 1)
        table_add(table, STYLE_FAINT, "%s%sin %s threads", what, comma, grouped(stage->thread_count).text);
    else
        table_add(table, STYLE_FAINT, "%s", what);
}

static void add_duration_cell(struct table *table, const struct call_times *times, double seconds) {
    table_add(table, STYLE_PLAIN, "%s", times->has_percentiles ? duration_figure(seconds).text : "");
}

static void add_row(struct table *table, const struct stage_rows *rows, const struct profile_stage *stage,
                    int depth) {
    const struct profile_run *run = &rows->profile->run;
    double share = stage->wall_s / run->whole_wall_s, points = 100 * stage->wall_error_s / run->whole_wall_s;
    AUTO_FREE char *indent = format_text("%*s", 2 * LESSER(depth, DEEPEST_INDENT), "");
    AUTO_FREE char *name = format_text("%s%s", stage->name, stage->is_remainder ? " (the rest)" : "");
    table_add_led(table, STYLE_PLAIN, indent, name);
    table_add(table, share >= 0.1 ? STYLE_HOT : STYLE_PLAIN, "%s %4s",
              seconds_figure(stage->wall_s, run->whole_wall_s).text, percent_figure(share).text);
    table_add(table, STYLE_FAINT, "%s", is_sampled_source(stage->source) ? error_figure(points).text : "");
    table_add(table, STYLE_PLAIN, "%s%s", stage->doubtful_cpu_s > 0.15 * stage->cpu_s ? "~" : "",
              stage->cpu_s > 0 ? seconds_figure(stage->cpu_s, run->whole_wall_s).text : "-");
    if (rows->has_device)
        table_add(table, stage->device_s >= 0.1 * run->whole_wall_s ? STYLE_HOT : STYLE_PLAIN, "%s%s",
                  stage->untimed_commands ? "≥" : "",
                  stage->device_s > 0 || stage->untimed_commands
                      ? seconds_figure(stage->device_s, run->whole_wall_s).text
                      : "-");
    if (rows->has_calls) {
        bool has_count = stage->times.calls && !stage->times.lacks_count;
        table_add(table, STYLE_PLAIN, "%s%s", has_count && stage->times.is_prorated ? "~" : "",
                  has_count ? grouped(stage->times.calls).text : "");
        add_duration_cell(table, &stage->times, stage->times.median_s);
        add_duration_cell(table, &stage->times, stage->times.p95_s);
    }
    if (rows->has_calls && rows->is_detailed) {
        add_duration_cell(table, &stage->times, stage->times.p99_s);
        add_duration_cell(table, &stage->times, stage->times.slowest_s);
    }
    add_mostly_cell(table, rows->profile, stage, rows->is_detailed ? 3 : 2);
}

// NOLINTNEXTLINE(misc-no-recursion): each stage is added once, and a chain has at most 160
static void add_rows_under(struct table *table, const struct stage_rows *rows, const uint32_t *parents,
                           uint32_t parent, int depth) {
    ARRAY_EACH (ranked, rows->shown) {
        if (parents[ranked->id] == parent) {
            add_row(table, rows, &rows->profile->stages.items[ranked->id], depth);
            add_rows_under(table, rows, parents, ranked->id, depth + 1);
        }
    }
}

static void print_table(struct stage_rows *rows, struct screen *screen) {
    const struct profile *profile = rows->profile;
    AUTO_FREE uint32_t *parents = NEW_ARRAY(uint32_t, profile->stages.count);
    AUTO_MAP is_shown = {0};
    ARRAY_EACH (ranked, rows->shown) {
        map_put_id(&is_shown, ranked->id, 1);
        rows->has_calls |= profile->stages.items[ranked->id].times.calls > 0;
        rows->has_device |= profile->stages.items[ranked->id].device_s > 0;
    }
    ARRAY_EACH (ranked, rows->shown)
        parents[ranked->id] = map_id(&is_shown, profile->stages.items[ranked->id].parent)
                                  ? profile->stages.items[ranked->id].parent
                                  : 0;
    AUTO_TABLE table = {{{"Stage", FIT_NAME}, TIME_COLUMN("wall"), ERROR_COLUMN, TIME_COLUMN("CPU")}};
    static const char *const titles[] = {"calls", "median", "p95", "p99", "slowest"};
    size_t used = 4;
    if (rows->has_device)
        table.columns[used++] = (struct column)TIME_COLUMN("device");
    for (size_t i = 0; rows->has_calls && i < (rows->is_detailed ? 5 : 3); i++)
        table.columns[used++] = (struct column){titles[i], .is_right_aligned = true, .is_optional = true};
    table.columns[used] = (struct column){"mostly", FIT_CUT_END, .is_optional = true};
    add_rows_under(&table, rows, parents, 0, 0);
    table_print(&table, screen);
}

/* A stage that the user has asked for is shown however small it is. Returns how many are left out. */
static size_t choose_rows(struct stage_rows *rows, struct section_limits limits) {
    AUTO_RANKING all = rank_stages(rows->profile);
    ARRAY_EACH (ranked, all) {
        enum stage_source source = rows->profile->stages.items[ranked->id].source;
        bool is_wanted = source < SOURCE_REGION || source == SOURCE_WANTED;
        if (is_wanted ||
            GREATER(ranked->cost, ranked->tie_breaker) >= 2 * limits.least_share * rows->profile->run.wall_s)
            ARRAY_PUSH(rows->shown,
                       (struct ranked){ranked->id, source == SOURCE_FUNCTION ? INFINITY : ranked->cost});
    }
    ranking_sort(&rows->shown);
    rows->shown.count = LESSER(rows->shown.count, limits.rows);
    ARRAY_EACH (ranked, rows->shown)
        ranked->cost = stage_cost_s(&rows->profile->stages.items[ranked->id]);
    ranking_sort(&rows->shown);
    return all.count - rows->shown.count;
}

void print_brief_stages(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    struct stage_rows rows = {profile};
    choose_rows(&rows, limits);
    /* The phases of many programs at once say little. */
    bool is_telling = rows.shown.count > 1 && profile->run.process_count < 4;
    ARRAY_EACH (ranked, rows.shown) {
        const struct profile_stage *stage = &profile->stages.items[ranked->id];
        is_telling |= stage->times.calls || stage->source == SOURCE_WANTED;
        rows.is_detailed |= stage->is_selected;
    }
    if (is_telling)
        print_table(&rows, screen);
    ranking_deinit(&rows.shown);
}

void print_stages(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    struct stage_rows rows = {profile, .is_detailed = true};
    size_t left = choose_rows(&rows, limits);
    if (rows.shown.count)
        print_table(&rows, screen);
    else
        screen_paragraph(screen, STYLE_PLAIN, "", "No sample fell in a stage.");
    print_rows_left(left, limits, screen);
    ranking_deinit(&rows.shown);
    AUTO_SCREEN notes = screen_like(screen);
    print_stage_notes(profile, limits, &notes);
    screen_add_part(screen, &notes);
}
