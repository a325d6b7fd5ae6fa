#include "report/text/sweep.h"

#include "base/text.h"
#include "report/text/comparison.h"
#include "report/text/table.h"

enum { USUAL_STAGES = 5, WIDEST_BAR = 24, EIGHTHS = 8 };

/* What more threads could give, or else what the best setting gives. */
static double ideal_speedup(const struct sweep *sweep, const struct swept_time *time) {
    return sweep->variable ? 0 : time->speedup / time->efficiency;
}

/* A bar for the speed-up, and dots up to the ideal one. */
static void put_bar(double value, double ideal, double cell, struct buffer *bar) {
    static const char *const parts[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    long eighths = lround(EIGHTHS * value / cell);
    for (long i = 0; i < eighths / EIGHTHS; i++)
        buffer_append(bar, "█");
    buffer_append(bar, parts[eighths % EIGHTHS]);
    for (long i = (eighths + EIGHTHS - 1) / EIGHTHS; i < lround(ideal / cell); i++)
        buffer_append(bar, "·");
}

static void add_setting(const struct sweep *sweep, const struct swept_row *row, size_t index, double cell,
                        struct table *table) {
    const struct swept_time *time = &row->times[index];
    bool is_known = isfinite(time->speedup), is_best = index == row->best && !is_all_alike(sweep, row);
    AUTO_BUFFER bar = {0};
    if (is_known)
        put_bar(time->speedup, ideal_speedup(sweep, time), cell, &bar);
    table_add_led(table, STYLE_PLAIN, "  ",
                  *sweep->settings[index].value ? sweep->settings[index].value : "(empty)");
    table_add(table, STYLE_PLAIN, "%s",
              isnan(time->time.after) ? "-" : duration_figure(time->time.after).text);
    AUTO_FREE char *speedup = format_text("%.2f", time->speedup);
    AUTO_FREE char *error = format_text("±%.2f", (1 / time->time.low - 1 / time->time.high) / 2);
    table_add(table, STYLE_PLAIN, "%s", is_known ? speedup : "");
    table_add(table, STYLE_FAINT, "%s",
              !is_known || index == sweep->base ? ""
              : time->time.low > 0              ? error
                                                : "±?");
    table_add(table, STYLE_PLAIN, "%s",
              isfinite(time->efficiency) ? percent_figure(time->efficiency).text : "");
    table_add(table, STYLE_PLAIN, "%s", buffer_text(&bar));
    table_add(table, STYLE_HEADING, "%s", is_best ? "best" : "");
}

static double cell_of(const struct sweep *sweep, size_t row_count, const struct screen *screen) {
    double most = 1;
    for (const struct swept_row *row = sweep->rows.items; row < sweep->rows.items + row_count; row++)
        for (size_t i = 0; i < sweep->count; i++)
            if (isfinite(row->times[i].speedup))
                most = fmax(most, fmax(row->times[i].speedup, ideal_speedup(sweep, &row->times[i])));
    return most / (double)LESSER(WIDEST_BAR, screen->width / 5);
}

static void print_table(const struct sweep *sweep, size_t row_count, struct screen *screen) {
    AUTO_TABLE table = {{{sweep->variable ? "Setting" : "Threads", FIT_NAME},
                         {"time", .is_right_aligned = true},
                         {"speed-up", .is_right_aligned = true},
                         {"", .is_joined = true, .is_optional = true},
                         {sweep->variable ? "" : "efficiency", .is_right_aligned = true, .is_optional = true},
                         {"", .is_optional = true},
                         {""}}};
    double cell = cell_of(sweep, row_count, screen);
    for (const struct swept_row *row = sweep->rows.items; row < sweep->rows.items + row_count; row++) {
        table_add(&table, STYLE_HEADING, "%s", row == sweep->rows.items ? "The whole run" : row->name);
        for (size_t column = 1; table.columns[column].title; column++)
            table_add(&table, STYLE_PLAIN, "%s", "");
        for (size_t i = 0; i < sweep->count; i++)
            add_setting(sweep, row, i, cell, &table);
    }
    table_print(&table, screen);
    AUTO_FREE char *more =
        format_text("%s more stages. --limit N shows them.", grouped(sweep->rows.count - row_count).text);
    if (row_count < sweep->rows.count)
        screen_paragraph(screen, STYLE_FAINT, "… ", more);
}

static void print_limits(const struct sweep *sweep, size_t row_count, struct screen *screen) {
    for (const struct swept_row *row = sweep->rows.items; row < sweep->rows.items + row_count; row++) {
        if (!row->limit)
            continue;
        AUTO_FREE char *name =
            fitted(row == sweep->rows.items ? "The run" : row->name, FIT_NAME, screen->width / 2);
        AUTO_FREE char *text =
            format_text("%s, at %s threads: %s. %s", name, sweep->settings[row->limited_at].value,
                        scaling_limit_words(row->limit), row->evidence);
        screen_paragraph(screen, STYLE_FAINT, "· ", text);
    }
}

void print_sweep(const struct sweep *sweep, size_t limit, struct screen *screen) {
    size_t row_count = 1 + LESSER(sweep->rows.count - 1, limit ? limit : USUAL_STAGES);
    AUTO_FREE char *answer = sweep_answer(sweep);
    screen_paragraph(screen, STYLE_PLAIN, "", answer);
    screen_end_line(screen);
    print_table(sweep, row_count, screen);
    AUTO_SCREEN limits = screen_like(screen);
    print_limits(sweep, row_count, &limits);
    screen_end_line(screen);
    if (limits.text.count) {
        screen_put(screen, STYLE_HEADING, "Where scaling falls short, and why");
        screen_add_part(screen, &limits);
        screen_end_line(screen);
    }
    AUTO_FREE char *runs = trials_words(sweep->rounds, sweep->end);
    AUTO_FREE char *method = format_text("%s. ± is at 95%%.", runs);
    screen_paragraph(screen, STYLE_PLAIN, "", method);
    print_remarks(&sweep->warnings, STYLE_WARNING, "! ", screen);
}
