#include "report/text/calls.h"

#include "base/text.h"
#include "profile/ranking.h"
#include "report/text/figures.h"

#include <stdio.h>

static struct figure calls_figure(const struct call_count *count) {
    struct figure figure = {""};
    if (count->is_known)
        snprintf(figure.text, sizeof figure.text, "%s%s%s", count->straddling > 0 ? "~" : "",
                 grouped(whole_calls(count)).text, count->lacks_inlined ? "+" : "");
    return figure;
}

static struct figure each_figure(const struct profile *profile, double seconds) {
    if (profile->run.unit && seconds > 0)
        return cost_figure(profile, seconds);
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    struct figure figure = {""};
    size_t unit = 0;
    for (; seconds < 0.9995 && unit + 1 < COUNT_OF(units); unit++)
        seconds *= 1000;
    if (seconds > 0)
        snprintf(figure.text, sizeof figure.text, "%.*f %s", seconds < 9.95, seconds, units[unit]);
    return figure;
}

void add_call_cells(struct table *table, const struct profile *profile, const struct call_count *count) {
    table_add(table, STYLE_PLAIN, "%s", calls_figure(count).text);
    table_add(table, STYLE_PLAIN, "%s", each_figure(profile, count->each_s).text);
}

static void print_summary(const struct profile *profile, const struct call_count *count,
                          struct screen *screen) {
    bool has_unit = profile->run.unit && count->each_s > 0;
    AUTO_FREE char *text =
        format_text("%s time%s%s%s%s%s%s", calls_figure(count).text, whole_calls(count) == 1 ? "" : "s",
                    count->each_s > 0 ? ", each taking " : "", each_figure(profile, count->each_s).text,
                    has_unit ? " " : "", has_unit ? profile->run.unit : "",
                    count->lacks_inlined ? ". Calls that were inlined are not counted" : "");
    screen_paragraph(screen, STYLE_HEADING, "Called    ", text);
    screen_end_line(screen);
}

void print_counted_callers(const struct profile *profile, uint32_t function, struct section_limits limits,
                           struct screen *screen) {
    if (!profile->functions.items[function].calls.is_known)
        return;
    print_summary(profile, &profile->functions.items[function].calls, screen);
    AUTO_RANKING ranking = {0};
    for (uint32_t id = 0; id < profile->arcs.count; id++)
        if (profile->arcs.items[id].callee == function && profile->arcs.items[id].calls.is_known)
            ARRAY_PUSH(ranking, (struct ranked){id, profile->arcs.items[id].calls.calls});
    ranking_sort(&ranking);
    AUTO_TABLE table = {{{"Counted from", FIT_NAME},
                         {"calls", .is_right_aligned = true},
                         {"at", FIT_CUT_START, .is_optional = true}}};
    size_t shown = LESSER(ranking.count, limits.rows);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_arc *arc = &profile->arcs.items[ranking.items[i].id];
        const struct profile_line *line = &profile->lines.items[arc->caller_line];
        const struct profile_function *caller = &profile->functions.items[line->function];
        table_add(&table, STYLE_PLAIN, "%s", line->function ? caller->name : "[unknown]");
        table_add(&table, STYLE_PLAIN, "%s", calls_figure(&arc->calls).text);
        add_place_cell(&table, profile, line, line->function);
    }
    table_print(&table, screen);
    print_rows_left(ranking.count - shown, limits, screen);
    screen_end_line(screen);
}
