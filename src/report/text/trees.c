/* The sections that are trees: calls from the top down, and the callers and callees of one function. */
#include "base/file.h"
#include "profile/outline.h"
#include "report/text/calls.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

#define LINK " › "
#define SKIPPED "… › "
enum { FIGURES_WIDTH = 36, LONGEST_IN_CHAIN = 48, DEEPEST_INDENT = 64 };

static char *call_name(const struct profile *profile, const struct call *call, size_t width) {
    static const char mark[] = " (recursive)";
    size_t mark_width = call->is_recursive && width > 3 * strlen(mark) ? strlen(mark) : 0;
    const struct profile_function *function = &profile->functions.items[call->function];
    bool is_ambiguous = profile->run.process_count > 1 && !strcmp(function->name, "main");
    AUTO_FREE char *whole = is_ambiguous
                                ? format_text("main (%s)", profile->modules.items[function->module].name)
                                : copy_text(function->name);
    AUTO_FREE char *name = fitted(whole, FIT_NAME, width - mark_width);
    return format_text("%s%s", name, mark_width ? mark : "");
}

/* The last call has the most room, then the first, then those between, from the end. */
static char *chain_text(const struct profile *profile, const struct call *calls, uint32_t first,
                        uint32_t last, size_t width) {
    if (first == last || width < 24)
        return call_name(profile, &calls[last], width);
    char *end = call_name(profile, &calls[last], GREATER(width * 3 / 5, LESSER(width - 4, 28)));
    size_t room = width - text_width(end), link_width = text_width(LINK), skipped_width = text_width(SKIPPED);
    size_t start_room = room - LESSER(room, link_width + (calls[last].parent == first ? 0 : skipped_width));
    AUTO_FREE char *start = start_room >= 4 ? call_name(profile, &calls[first], start_room) : NULL;
    room -= start ? text_width(start) + link_width : 0;
    uint32_t id = calls[last].parent;
    for (; start && id != first; id = calls[id].parent) {
        AUTO_FREE char *name = call_name(profile, &calls[id], LONGEST_IN_CHAIN);
        if (text_width(name) + link_width + (calls[id].parent == first ? 0 : skipped_width) > room)
            break;
        room -= text_width(name) + link_width;
        char *longer = format_text("%s" LINK "%s", name, end);
        free(end);
        end = longer;
    }
    char *text = format_text("%s%s%s%s", start ? start : "", start ? LINK : "",
                             start && id == first ? "" : SKIPPED, end);
    free(end);
    return text;
}

/* Remembers for each depth whether a later sibling is to come, and so needs a line down to it. */
struct branches {
    bool continues[DEEPEST_INDENT];
};

static char *branch_lead(struct branches *branches, const struct outline_row *row) {
    struct buffer lead = {0};
    uint32_t depth = LESSER(row->depth, DEEPEST_INDENT - 1);
    branches->continues[depth] = !row->is_last_sibling;
    for (uint32_t above = 1; above < depth; above++)
        buffer_append(&lead, branches->continues[above] ? "│ " : "  ");
    if (depth)
        buffer_append(&lead, row->is_last_sibling ? "└ " : "├ ");
    return buffer_release_text(&lead);
}

static struct column path_column(const struct profile *profile) {
    return (struct column)TIME_COLUMN(profile->run.flags & RUN_STACKS_ESTIMATED ? "est. total" : "total");
}

static void print_downwards(const struct profile *profile, const struct call_tree *tree, const char *title,
                            struct section_limits limits, struct screen *screen) {
    /* With no limit on rows, every call has its own. */
    size_t chain_length = limits.rows == SIZE_MAX ? 1 : SIZE_MAX;
    struct outline outline = outline_tree(
        tree, (struct outline_limits){limits.rows, chain_length, limits.least_share * profile->run.whole_s});
    AUTO_TABLE table = {{{title, FIT_NAME}, path_column(profile), ERROR_COLUMN, TIME_COLUMN("self")}};
    table.columns[3].is_optional = true;
    struct branches branches = {0};
    ARRAY_EACH (row, outline) {
        AUTO_FREE char *lead = branch_lead(&branches, row);
        size_t room = screen->width - LESSER(FIGURES_WIDTH, screen->width / 2);
        AUTO_FREE char *text = chain_text(profile, tree->items, row->first, row->last,
                                          room - LESSER(text_width(lead), room - room / 3));
        const struct cost *cost = &tree->items[row->first].cost;
        table_add_led(&table, STYLE_PLAIN, lead, text);
        add_time_cell(&table, profile, cost->total_s, false);
        add_error_cell(&table, profile, cost->total_s, cost->total_samples);
        add_time_cell(&table, profile, tree->items[row->last].cost.self_s, true);
    }
    if (outline.count)
        table_print(&table, screen);
    ARRAY_FREE(outline);
}

void print_call_tree(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_CALL_TREE tree = tree_of_calls(profile, TREE_FOLDED);
    print_downwards(profile, &tree, "Call tree", limits, screen);
}

void print_brief_call_tree(const struct profile *profile, struct section_limits limits,
                           struct screen *screen) {
    AUTO_CALL_TREE tree = tree_of_calls(profile, TREE_NAMED);
    double stripped_s = 0;
    ARRAY_EACH (module, profile->modules)
        stripped_s += module->unnamed_s;
    bool is_much_stripped = profile_share(profile, stripped_s) >= 0.01;
    limits.least_share *= 3;
    print_downwards(profile, &tree, is_much_stripped ? "Call tree, without stripped callers" : "Call tree",
                    limits, screen);
}

static void print_upwards(const struct profile *profile, uint32_t function, struct section_limits limits,
                          struct screen *screen) {
    AUTO_CALL_TREE tree = tree_of_callers(profile, function);
    double least_s = limits.least_share * tree.items[0].cost.total_s;
    struct outline outline = outline_tree(&tree, (struct outline_limits){limits.rows, 1, least_s});
    AUTO_TABLE table = {{{"Called from", FIT_NAME},
                         path_column(profile),
                         ERROR_COLUMN,
                         {"at", FIT_CUT_START, .is_optional = true}}};
    struct branches branches = {0};
    ARRAY_EACH (row, outline) {
        const struct call *call = &tree.items[row->first];
        const struct profile_line *line = &profile->lines.items[call->line];
        AUTO_FREE char *lead = branch_lead(&branches, row);
        AUTO_FREE char *name = call_name(profile, call, screen->width);
        table_add_led(&table, STYLE_PLAIN, lead, name);
        add_time_cell(&table, profile, call->cost.total_s, false);
        add_error_cell(&table, profile, call->cost.total_s, call->cost.total_samples);
        add_place_cell(&table, profile, line, call->function);
    }
    if (outline.count)
        table_print(&table, screen);
    else
        screen_paragraph(screen, STYLE_PLAIN, "",
                         profile->functions.items[function].cost.total_s > 0
                             ? "It has no callers: it is the outermost frame."
                             : "It only waited. Add --wall to see who called it.");
    ARRAY_FREE(outline);
}

void print_callers(const struct profile *profile, uint32_t id, struct section_limits limits,
                   struct screen *screen) {
    const struct profile_function *function = &profile->functions.items[id];
    const char *module = profile->modules.items[function->module].name;
    AUTO_FREE char *title = format_text("%s%s%s%s%s", function->name, *module ? "   in " : "", module,
                                        *function->file ? ", " : "", path_name(function->file));
    screen_paragraph(screen, STYLE_HEADING, "Function  ", title);
    screen_end_line(screen);
    print_counted_callers(profile, id, limits, screen);
    if (function->calls.is_known && function->cost.total_s + function->cost.total_wait_s == 0)
        return;
    print_upwards(profile, id, limits, screen);
    screen_end_line(screen);
    AUTO_CALL_TREE callees = tree_of_callees(profile, id);
    limits.least_share *= profile_share(profile, function->cost.total_s);
    print_downwards(profile, &callees, "Calls", limits, screen);
}
