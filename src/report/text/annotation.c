#include "report/text/annotation.h"

#include "base/file.h"
#include "base/text.h"
#include "report/text/figures.h"

#include <inttypes.h>
#include <stdio.h>

enum { AROUND = 2, DEEPEST_BAR = 4, LONGEST_HOT_LOOP = 400, MOST_CALLEES = 6 };

static void add_share_cell(struct table *table, double seconds, double whole_s, bool can_be_hot) {
    double share = seconds / GREATER(whole_s, 1e-12);
    if (share < 0.0005)
        table_add(table, STYLE_PLAIN, "%s", "");
    else
        table_add(table,
                  !can_be_hot    ? STYLE_FAINT
                  : share >= 0.1 ? STYLE_HOT
                                 : STYLE_PLAIN,
                  "%.1f%%", 100 * share);
}

static void add_cost_cells(struct table *table, double own_s, double raw_s, double below_s, double runs,
                           double whole_s) {
    add_share_cell(table, own_s, whole_s, true);
    add_share_cell(table, raw_s, whole_s, false);
    add_share_cell(table, below_s, whole_s, true);
    if (runs < 0)
        table_add(table, STYLE_FAINT, "%s", "");
    else
        table_add(table, STYLE_FAINT, "%.2f", runs);
}

#define COST_COLUMNS                                                                                         \
    TIME_COLUMN("cost"), {"raw", .is_right_aligned = true, .is_optional = true}, TIME_COLUMN("below"), {     \
        "runs", .is_right_aligned = true, .is_optional = true                                                \
    }

static void print_source(const struct annotation *annotation, double whole_s, struct screen *screen) {
    for (size_t first = 0, end = 0; first < annotation->lines.count; first = end) {
        const char *file = annotation->lines.items[first].file;
        AUTO_FREE char *title = fitted(file, FIT_CUT_START, screen->width / 2);
        AUTO_TABLE table = {{COST_COLUMNS, TIME_COLUMN("line"), {title, FIT_CUT_END}}};
        for (; end < annotation->lines.count && annotation->lines.items[end].file == file; end++) {
            const struct annotated_line *line = &annotation->lines.items[end];
            add_cost_cells(&table, line->own_s, line->raw_s, line->below_s, line->runs, whole_s);
            table_add(&table, STYLE_FAINT, "%s%u", line->has_code ? "" : "· ", line->number);
            table_add(&table, line->has_code ? STYLE_PLAIN : STYLE_FAINT, "%s", line->source);
        }
        screen_end_line(screen);
        table_print(&table, screen);
    }
}

static bool *choose_shown(const struct annotated_code *code, double whole_s, bool shows_all) {
    size_t count = code->instructions.count, in_hot_loops = 0;
    bool *shown = NEW_ARRAY(bool, count + 1);
    ARRAY_EACH (instruction, code->instructions)
        in_hot_loops += instruction->is_in_hot_loop;
    for (size_t i = 0; i < count; i++) {
        const struct annotated_instruction *each = &code->instructions.items[i];
        shown[i] |= shows_all || count <= 40 || (each->is_in_hot_loop && in_hot_loops <= LONGEST_HOT_LOOP);
        bool is_costly =
            !each->is_foreign && GREATER(each->own_s + each->below_s, each->raw_s) >= 0.005 * whole_s;
        for (size_t near = i - LESSER(i, AROUND); is_costly && near <= LESSER(i + AROUND, count - 1); near++)
            shown[near] = true;
    }
    return shown;
}

static void add_remark(struct table *table, enum style style, const char *bars, const char *text) {
    for (int i = 0; i < 5; i++)
        table_add(table, STYLE_PLAIN, "%s", "");
    table_add_led(table, style, bars, text);
    table_add(table, STYLE_PLAIN, "%s", "");
}

static void put_bars(char bars[static 32], uint32_t depth, const char *ending) {
    *bars = 0;
    for (uint32_t i = 0; i < LESSER(depth, DEEPEST_BAR); i++)
        snprintf(bars + strlen(bars), 32 - strlen(bars), "│");
    snprintf(bars + strlen(bars), 32 - strlen(bars), "%s", ending);
}

static void add_instruction(struct table *table, const struct annotated_instruction *each,
                            const struct annotated_instruction *before, double whole_s) {
    char bars[32];
    if (each->starts) {
        put_bars(bars, each->depth - 1, "┌ ");
        add_remark(table, STYLE_FAINT, bars, each->loop);
    }
    put_bars(bars, each->depth, each->depth ? " " : "");
    if (each->line && (!before || before->line != each->line || before->file != each->file)) {
        AUTO_FREE char *text = *each->source ? format_text("%u: %s", each->line, each->source)
                                             : format_text("%s:%u", path_name(each->file), each->line);
        add_remark(table, each->is_foreign ? STYLE_FAINT : STYLE_HEADING, bars, text);
    }
    add_cost_cells(table, each->own_s, each->raw_s, each->below_s, each->runs, whole_s);
    table_add(table, STYLE_FAINT, "%" PRIx64, each->address);
    put_bars(bars, each->depth, each->depth ? "   " : "  ");
    table_add_led(table, each->is_foreign ? STYLE_FAINT : STYLE_PLAIN, bars, each->assembly);
    bool names_origin = *each->inlined && (!before || before->inlined != each->inlined);
    table_add(table, STYLE_FAINT, "%s%s%s", each->accesses,
              names_origin ? *each->accesses ? "; in " : "in " : "", names_origin ? each->inlined : "");
}

static void print_code(const struct annotated_code *code, double whole_s, bool shows_all,
                       struct screen *screen) {
    AUTO_FREE char *title = format_text(*code->host ? "as inlined in %s" : "assembly", code->host);
    AUTO_FREE char *short_title = fitted(title, FIT_NAME, screen->width / 3);
    AUTO_TABLE table = {
        {COST_COLUMNS, TIME_COLUMN("address"), {short_title, FIT_CUT_END}, {"notes", FIT_CUT_END}}};
    AUTO_FREE bool *shown = choose_shown(code, whole_s, shows_all);
    const struct annotated_instruction *before = NULL;
    for (size_t i = 0; i < code->instructions.count; i++) {
        if (shown[i])
            add_instruction(&table, &code->instructions.items[i], before, whole_s);
        else if (before || !i)
            add_remark(&table, STYLE_FAINT, "", "…");
        before = shown[i] ? &code->instructions.items[i] : NULL;
    }
    screen_end_line(screen);
    table_print(&table, screen);
}

static void print_callees(const struct profile *profile, const struct ranking *callees, double whole_s,
                          struct screen *screen) {
    if (!callees->count)
        return;
    screen_end_line(screen);
    struct item_line line = item_line_start(screen, "Below it");
    for (size_t i = 0; i < LESSER(callees->count, MOST_CALLEES); i++)
        item_line_add(&line, "%s %s", profile->functions.items[callees->items[i].id].name,
                      percent_figure(callees->items[i].cost / whole_s).text);
    screen_end_line(screen);
}

void print_annotation(const struct profile *profile, const struct annotation *annotation, bool shows_all,
                      struct screen *screen) {
    const struct profile_function *function = &profile->functions.items[annotation->function];
    const struct profile_module *module = &profile->modules.items[function->module];
    double whole_s = function->cost.total_s;
    struct item_line line = item_line_start(screen, "");
    AUTO_FREE char *name = fitted(function->name, FIT_NAME, screen->width);
    screen_put(screen, STYLE_HEADING, name);
    line.used = text_width(name);
    item_line_add(&line, "%s", module->name);
    item_line_add(&line, "%s (%s), of which %s in its own code",
                  seconds_figure(whole_s, profile->run.whole_s).text,
                  percent_figure(profile_share(profile, whole_s)).text,
                  seconds_figure(function->cost.self_s, profile->run.whole_s).text);
    item_line_add(&line, "%s samples", grouped(function->cost.total_samples).text);
    screen_end_line(screen);
    print_source(annotation, whole_s, screen);
    ARRAY_EACH (code, annotation->copies)
        print_code(code, whole_s, shows_all, screen);
    print_callees(profile, &annotation->callees, whole_s, screen);
    if (!annotation->copies.count && !module->is_python && function->cost.self_s > 0.05 * whole_s)
        screen_paragraph(
            screen, STYLE_WARNING, "! ",
            "Its code was not kept, since few samples fell in it or its file could not be read.");
    if (!annotation->copies.count && !annotation->lines.count)
        return;
    bool lacks_text = annotation->lines.count;
    ARRAY_EACH (row, annotation->lines)
        lacks_text &= !*row->source;
    if (*module->problem)
        screen_paragraph(screen, STYLE_WARNING, "! ", module->problem);
    else if (lacks_text)
        screen_paragraph(screen, STYLE_WARNING, "! ",
                         "Its source was not found. Name the folder that holds it with --source DIR.");
    else if (!annotation->lines.count && *module->remedy)
        screen_paragraph(screen, STYLE_WARNING, "! It has no lines. ", module->remedy);
}

void print_annotation_key(bool is_python, struct screen *screen) {
    screen_end_line(screen);
    screen_paragraph(screen, STYLE_FAINT, "",
                     is_python
                         ? "Shares are of the function. cost: in the interpreter, for this line. below: in "
                           "what it calls, and in the kernel."
                         : "Shares are of the function. cost: what the time was spent on. raw: where samples "
                           "landed, which is "
                           "just after that. below: in calls, inlined ones too, and in the kernel. runs: "
                           "times for each turn of "
                           "its loop. A line with · has no code of its own. --limit all shows all the code.");
}
