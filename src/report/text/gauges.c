/* The sections about counts: the timeline, its sums, and the events of -e. */
#include "base/clock.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

enum { MOST_BARS = 32 };

void print_resources_line(const struct profile *profile, struct screen *screen) {
    const double *gauges = profile->run.overall.gauges;
    if (gauges[COUNTER_RESIDENT_BYTES] == 0)
        return;
    struct item_line line = item_line_start(screen, "Resources  ");
    item_line_add(&line, "%s resident", bytes_figure(gauges[COUNTER_RESIDENT_BYTES]).text);
    double faults = gauges[COUNTER_MINOR_FAULTS] + gauges[COUNTER_MAJOR_FAULTS];
    if (faults > 0 || !(profile->run.flags & RUN_ON_WINDOWS)) /* Wine counts none */
        item_line_add(&line, "%s page faults", count_figure(faults).text);
    static const struct {
        enum counter_kind kind;
        const char *words;
    } amounts[] = {{COUNTER_SWAPPED_BYTES, "in swap"},
                   {COUNTER_READ_BYTES, "read"},
                   {COUNTER_DISK_READ_BYTES, "from disk"},
                   {COUNTER_WRITTEN_BYTES, "written"}};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        if (gauges[amounts[i].kind] >= 1e6)
            item_line_add(&line, "%s %s", bytes_figure(gauges[amounts[i].kind]).text, amounts[i].words);
    screen_end_line(screen);
}

/* One bar for each CPU of the machine, or for each group of them. */
static void add_load_cell(struct table *table, const struct profile_moment *moment) {
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    AUTO_BUFFER text = {0};
    size_t count = moment->cpu_loads.count, group = (count + MOST_BARS - 1) / MOST_BARS;
    for (size_t first = 0; first < count; first += group) {
        size_t end = LESSER(first + group, count);
        double load = 0;
        for (size_t cpu = first; cpu < end; cpu++)
            load += moment->cpu_loads.items[cpu] / (double)(end - first);
        buffer_append(&text, bars[load > 0 ? (size_t)(7 * LESSER(load, 1) + 0.5) : 0]);
    }
    table_add(table, STYLE_PLAIN, "%s", buffer_text(&text));
}

static struct figure gauge_figure(enum counter_kind kind, double value) {
    if (kind == COUNTER_CPU_STOLEN_NS || kind == COUNTER_THROTTLED_NS)
        return seconds_figure(value / 1e9, 10);
    if (kind == COUNTER_CPU_KHZ)
        return count_figure(value / 1000);
    return kind == COUNTER_MINOR_FAULTS || kind == COUNTER_MAJOR_FAULTS ? count_figure(value)
                                                                        : bytes_figure(value);
}

void print_timeline(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    if (profile->ranks.count) {
        screen_paragraph(screen, STYLE_PLAIN, "",
                         "Each part of a merged capture has its own timeline. Choose one with --rank N.");
        return;
    }
    static const struct {
        enum counter_kind kind;
        const char *title;
    } columns[] = {{COUNTER_RESIDENT_BYTES, "resident"},
                   {COUNTER_MINOR_FAULTS, "faults"},
                   {COUNTER_THROTTLED_NS, "throttled"},
                   {COUNTER_SWAPPED_BYTES, "in swap"},
                   {COUNTER_READ_BYTES, "read"},
                   {COUNTER_WRITTEN_BYTES, "written"},
                   {COUNTER_MAJOR_FAULTS, "major faults"},
                   {COUNTER_DISK_READ_BYTES, "from disk"},
                   {COUNTER_DISK_WRITTEN_BYTES, "to disk"},
                   {COUNTER_CPU_STOLEN_NS, "stolen"},
                   {COUNTER_CPU_KHZ, "top MHz"}};
    AUTO_TABLE table = {
        {TIME_COLUMN("From"), TIME_COLUMN("CPUs used"), {"machine", FIT_CUT_END, .is_optional = true}}};
    for (size_t i = 0, used = 3; i < COUNT_OF(columns); i++)
        if (profile->run.overall.gauges[columns[i].kind] > 0)
            table.columns[used++] =
                (struct column){columns[i].title, .is_right_aligned = true, .is_optional = true};
    size_t count = profile->timeline.count,
           group = count / LESSER(limits.rows, count + 1) + (count % LESSER(limits.rows, count + 1) != 0);
    for (size_t first = 0; first < count; first += group) {
        struct profile_moment sum = {0};
        for (size_t i = first; i < LESSER(first + group, count); i++)
            profile_moment_add(&sum, &profile->timeline.items[i]);
        table_add(&table, STYLE_PLAIN, "%.2f s", ns_seconds(sum.start_ns));
        table_add(&table, STYLE_PLAIN, "%.2f", sum.cpu_s / sum.length_s);
        add_load_cell(&table, &sum);
        for (size_t i = 0; i < COUNT_OF(columns); i++)
            if (profile->run.overall.gauges[columns[i].kind] > 0)
                table_add(&table, STYLE_PLAIN, "%s",
                          sum.gauges[columns[i].kind] > 0
                              ? gauge_figure(columns[i].kind, sum.gauges[columns[i].kind]).text
                              : "-");
        ARRAY_FREE(sum.cpu_loads);
    }
    table_print(&table, screen);
}

static void add_event_row(struct table *table, const struct profile *profile, uint32_t function) {
    table_add(table, STYLE_PLAIN, "%s", function ? profile->functions.items[function].name : "All");
    ARRAY_EACH (event, profile->events) {
        double count = function ? event->functions[function].self : event->count;
        table_add(table, STYLE_PLAIN, "%s%s %4s", event->is_estimated ? "~" : "", count_figure(count).text,
                  percent_figure(event->count > 0 ? count / event->count : 0).text);
    }
    double per_cycle = instructions_per_cycle(profile, function);
    if (instructions_per_cycle(profile, 0) > 0)
        table_add(table, STYLE_PLAIN, per_cycle > 0 ? "%.2f" : "-", per_cycle);
}

void print_events(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    if (!profile->events.count) {
        if (limits.says_what_is_left)
            screen_paragraph(screen, STYLE_PLAIN, "",
                             profile_is_imported(profile)
                                 ? "The imported profile has no other events."
                                 : "No events were counted. Record with -e EVENT, such as -e page-faults.");
        return;
    }
    AUTO_TABLE table = {{{"Events, by self", FIT_NAME}}};
    for (size_t i = 0; i < profile->events.count; i++)
        table.columns[1 + i] =
            (struct column){profile->events.items[i].name, .is_right_aligned = true, .is_optional = i};
    if (instructions_per_cycle(profile, 0) > 0)
        table.columns[1 + profile->events.count] =
            (struct column){"IPC", .is_right_aligned = true, .is_optional = true};
    add_event_row(&table, profile, 0);
    AUTO_RANKING ranking = rank_by_events(profile);
    size_t shown = 0;
    for (;
         shown < ranking.count && shown + 1 < limits.rows && ranking.items[shown].cost >= limits.least_share;
         shown++)
        add_event_row(&table, profile, ranking.items[shown].id);
    table_print(&table, screen);
    print_rows_left(ranking.count - shown, limits, screen);
}
