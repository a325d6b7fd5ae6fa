#include "report/comparison_rows.h"

#include <stdio.h>

#define WORTH_A_ROW 0.01
enum { USUAL_ROWS = 6 };

static struct figure ratio_figure(double ratio) {
    struct figure figure = {"∞"};
    if (ratio < 1e6)
        snprintf(figure.text, sizeof figure.text, "%.*f", ratio < 9.9995 ? 3 : ratio < 999.5 ? 1 : 0, ratio);
    return figure;
}

static struct shown_row row_of(const struct comparison *comparison, const char *name,
                               const struct ratio *ratio) {
    struct shown_row row = {copy_text(name), .before = compared_figure(comparison, ratio->before),
                            compared_figure(comparison, ratio->after), .change = ratio->change,
                            .numbers = *ratio};
    if (isfinite(ratio->value) && ratio->value > 0) {
        row.ratio = ratio_figure(ratio->value);
        snprintf(row.interval.text, sizeof row.interval.text, "%.20s to %.20s", ratio_figure(ratio->low).text,
                 ratio_figure(ratio->high).text);
    }
    row.verdict = copy_text(change_name(ratio->change));
    return row;
}

static const char *match_note(const struct compared *row) {
    switch (row->match.basis) {
    case MATCH_CODE:
        return strstr(row->name, "+0x") || strstr(row->before_name, "+0x") ? "" : ", renamed";
    case MATCH_PLACE:
        return ", paired by order";
    case MATCH_NONE:
        return row->match.ids[BEFORE] ? ", only before" : ", only after";
    case MATCH_ABSORBED:
        return row->match.ids[BEFORE] ? ", likely inlined now" : ", likely inlined before";
    case MATCH_UNKNOWN:
        return ", no counterpart";
    default:
        return "";
    }
}

static void add_heading(struct shown_rows *rows, const char *words) {
    ARRAY_PUSH(*rows, (struct shown_row){copy_text(words), true});
}

static bool is_sizable(const struct ratio *ratio, const struct ratio *whole) {
    return ratio->before > WORTH_A_ROW * whole->before || ratio->after > WORTH_A_ROW * whole->after;
}

static void add_compared(const struct comparison *comparison, const struct compared_rows *all,
                         const char *heading, size_t limit, struct shown_rows *rows) {
    const struct ratio *whole = all == &comparison->functions ? &comparison->cpu : &comparison->wall;
    size_t shown = 0;
    ARRAY_EACH (each, *all) {
        const struct ratio *time = all == &comparison->stages ? &each->elapsed : &each->time;
        struct ratio device = {each->device_s[BEFORE], each->device_s[AFTER]};
        bool is_wanted =
            limit || (!each->is_routine && (is_sizable(time, whole) || is_sizable(&device, whole)));
        if (!is_wanted || shown == (limit ? limit : USUAL_ROWS)) {
            rows->left_out++;
            continue;
        }
        if (!shown++)
            add_heading(rows, heading);
        AUTO_FREE char *name = format_text("%s%s%s", each->name, *each->host ? " under " : "", each->host);
        struct shown_row row = row_of(comparison, name, time);
        free(row.verdict);
        AUTO_FREE char *queued =
            is_sizable(&device, whole)
                ? format_text(", plus %s → %s on the device", compared_figure(comparison, device.before).text,
                              compared_figure(comparison, device.after).text)
                : copy_text("");
        row.verdict = format_text("%s%s%s", change_name(time->change), match_note(each), queued);
        row.is_programs_word = true;
        ARRAY_PUSH(*rows, row);
    }
}

/* Only where the main thread does more than run. */
static void add_parts(const struct comparison *comparison, struct shown_rows *rows) {
    bool has_news = false;
    for (size_t part = STATE_KERNEL; part < PART_COUNT; part++)
        has_news |=
            is_changed(&comparison->parts[part]) && is_sizable(&comparison->parts[part], &comparison->wall);
    if (!has_news)
        return;
    add_heading(rows, "The main thread");
    for (size_t part = 0; part < PART_COUNT; part++)
        if (is_sizable(&comparison->parts[part], &comparison->wall))
            ARRAY_PUSH(*rows, row_of(comparison, part_words(part), &comparison->parts[part]));
}

struct shown_rows show_rows(const struct comparison *comparison, size_t limit) {
    struct shown_rows rows = {0};
    const char *unit = comparison->sides->unit;
    if (!isnan(comparison->wall.value))
        ARRAY_PUSH(rows, row_of(comparison, "Wall time", &comparison->wall));
    ARRAY_PUSH(rows, row_of(comparison, unit ? unit : "CPU time", &comparison->cpu));
    rows.items[rows.count - 1].is_programs_word = unit != NULL;
    add_parts(comparison, &rows);
    add_compared(comparison, &comparison->stages, "Stages, by elapsed time", limit, &rows);
    add_compared(comparison, &comparison->device_totals, "OpenCL", limit, &rows);
    add_compared(comparison, &comparison->kernels, "Kernels, on the device", limit, &rows);
    add_compared(comparison, &comparison->functions, "Functions, with their callees", limit, &rows);
    return rows;
}

void shown_rows_deinit(struct shown_rows *rows) {
    ARRAY_EACH (row, *rows) {
        free(row->name);
        free(row->verdict);
    }
    ARRAY_FREE(*rows);
}

char *side_words(const struct series *series) {
    if (!series->file)
        return copy_text(series->command);
    return *series->command ? format_text("%s (%s)", series->file, series->command) : copy_text(series->file);
}

char *gate_words(const struct comparison *comparison, struct gate gate) {
    if (!gate.is_set)
        return NULL;
    const char *form = gate.is_tripped ? "Failed: it is slower by more than"
                       : gate.is_undecided
                           ? "Undecided: there is too little to tell whether it is slower by more than"
                       : comparison_headline(comparison)->high > 1 + gate.limit
                           ? "Passed, though the data cannot rule out that it is slower by more than"
                           : "Passed: it is not slower by more than";
    return format_text("%s %g%%.", form, 100 * gate.limit);
}
