/* The sections that are ranked lists: functions, lines and modules. */
#include "base/file.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "report/text/calls.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

#include <inttypes.h>

enum { MOST_COMPARED = 200 };

/* Also drops what only waited, which is no row here. */
static size_t count_shown(const struct profile *profile, struct ranking *ranking,
                          struct section_limits limits) {
    while (ranking->count &&
           ranking->items[ranking->count - 1].cost + ranking->items[ranking->count - 1].tie_breaker == 0)
        ranking->count--;
    size_t count = 0;
    while (count < LESSER(ranking->count, limits.rows) &&
           profile_share(profile, ranking->items[count].cost) >= limits.least_share)
        count++;
    return count;
}

void print_rows_left(size_t count, struct section_limits limits, struct screen *screen) {
    AUTO_FREE char *text = format_text("%s more. --limit N shows them.", grouped(count).text);
    if (count && limits.says_what_is_left)
        screen_paragraph(screen, STYLE_FAINT, "… ", text);
}

static void print_what_is_left(const struct profile *profile, const struct ranking *ranking, size_t shown,
                               struct section_limits limits, struct screen *screen) {
    double left_s = 0;
    for (size_t i = shown; i < ranking->count; i++)
        left_s += ranking->items[i].cost;
    if (!limits.says_what_is_left || shown == ranking->count)
        return;
    AUTO_FREE char *text =
        format_text("%s more, with %s (%s). --limit N shows more.", grouped(ranking->count - shown).text,
                    cost_figure(profile, left_s).text, percent_figure(profile_share(profile, left_s)).text);
    screen_paragraph(screen, STYLE_FAINT, "… ", text);
}

static void add_where_cell(struct table *table, const struct profile *profile,
                           const struct profile_function *function) {
    static const char *const leads[2][3] = {{"partly under ", "mostly under ", "under "},
                                            {NULL, "mostly inlined in ", "inlined in "}};
    const char *lead = leads[function->kind == FUNCTION_KIND_NAMED]
                            [(function->host_share > 0.5) + (function->host_share >= 0.95)];
    if (function->host && lead)
        table_add_led(table, STYLE_FAINT, lead, profile->functions.items[function->host].name);
    else
        table_add(table, STYLE_FAINT, "%s", profile->modules.items[function->module].name);
}

/* The end of a path: its name, or as much more as tells it from the other's. */
static const char *telling_end(const char *path, const char *other, const char *so_far) {
    if (path == other || strcmp(path_name(path), path_name(other)) != 0)
        return so_far;
    const char *end = path + strlen(path), *other_end = other + strlen(other);
    while (end > path && other_end > other && end[-1] == other_end[-1])
        end--, other_end--;
    for (end -= end > path; end > path && end[-1] != '/';)
        end--;
    return LESSER(end, so_far);
}

/* Static functions in different files can have the same name. NULL if this one's is its own. */
static const char *distinction(const struct profile *profile, const struct ranking *ranking, size_t shown,
                               uint32_t id) {
    const struct profile_function *own = &profile->functions.items[id];
    const char *end = NULL;
    for (size_t i = 0; *own->file && i < LESSER(shown, MOST_COMPARED); i++) {
        const struct profile_function *other = &profile->functions.items[ranking->items[i].id];
        if (other != own && other->name == own->name && other->module == own->module)
            end = telling_end(own->file, other->file, end ? end : path_name(own->file));
    }
    return end;
}

void print_functions(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_RANKING ranking = rank_functions(profile, BY_SELF);
    AUTO_TABLE table = {{{"Function", FIT_NAME},
                         TIME_COLUMN("self"),
                         TOTAL_COLUMN(profile),
                         ERROR_COLUMN,
                         CALL_COLUMNS(profile),
                         {"where", FIT_NAME, .is_optional = true}}};
    size_t shown = count_shown(profile, &ranking, limits);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_function *function = &profile->functions.items[ranking.items[i].id];
        const char *file = distinction(profile, &ranking, shown, ranking.items[i].id);
        if (file)
            table_add(&table, STYLE_PLAIN, "%s (%s)", function->name, file);
        else
            table_add(&table, STYLE_PLAIN, "%s", function->name);
        add_time_cell(&table, profile, function->cost.self_s, true);
        add_time_cell(&table, profile, function->cost.total_s, false);
        add_error_cell(&table, profile, function->cost.total_s, function->cost.total_samples);
        add_call_cells(&table, profile, &function->calls);
        add_where_cell(&table, profile, function);
    }
    if (shown)
        table_print(&table, screen);
    print_what_is_left(profile, &ranking, shown, limits, screen);
}

static void print_line_table(const struct profile *profile, bool is_of_script, struct section_limits limits,
                             struct screen *screen) {
    AUTO_RANKING ranking = (is_of_script ? rank_script_lines : rank_lines)(profile);
    size_t shown = count_shown(profile, &ranking, limits);
    bool has_source = false;
    for (size_t i = 0; i < shown; i++)
        has_source |= *profile->lines.items[ranking.items[i].id].source;
    AUTO_TABLE table = {{{is_of_script ? "Script line" : "Line", FIT_CUT_START},
                         TIME_COLUMN(is_of_script ? "with libraries" : "self"),
                         ERROR_COLUMN,
                         {"function", FIT_NAME, .is_optional = true},
                         {has_source ? "source" : "", FIT_CUT_END}}};
    for (size_t i = 0; i < shown; i++) {
        const struct profile_line *line = &profile->lines.items[ranking.items[i].id];
        const char *file = path_name(line->file);
        for (size_t other = 0; other < LESSER(shown, MOST_COMPARED); other++)
            file = telling_end(line->file, profile->lines.items[ranking.items[other].id].file, file);
        table_add(&table, STYLE_PLAIN, "%s:%" PRIu32, file, line->number);
        double seconds = is_of_script ? line->script_s : line->cost.self_s;
        add_time_cell(&table, profile, seconds, true);
        add_error_cell(&table, profile, seconds,
                       is_of_script ? line->script_samples : line->cost.self_samples);
        table_add(&table, STYLE_FAINT, "%s", profile->functions.items[line->function].name);
        table_add(&table, STYLE_PLAIN, "%s", line->source);
    }
    if (shown)
        table_print(&table, screen);
    else if (limits.says_what_is_left && !ranking.count)
        screen_paragraph(screen, STYLE_PLAIN, "",
                         profile_is_imported(profile)
                             ? "The imported profile has no lines."
                             : "None of the sampled code has line information. Compile with -g.");
    print_what_is_left(profile, &ranking, shown, limits, screen);
}

/* On the one screen, a script's own lines take the place of the others. */
void print_lines(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_RANKING of_script = rank_script_lines(profile);
    if (of_script.count)
        print_line_table(profile, true, limits, screen);
    if (of_script.count && !limits.says_what_is_left)
        return;
    if (of_script.count)
        screen_end_line(screen);
    print_line_table(profile, false, limits, screen);
}

void print_modules(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    AUTO_RANKING ranking = rank_modules(profile);
    AUTO_TABLE table = {{{"Module", FIT_NAME},
                         TIME_COLUMN("self"),
                         TIME_COLUMN("total"),
                         ERROR_COLUMN,
                         {"path", FIT_CUT_START, .is_optional = true}}};
    size_t shown = count_shown(profile, &ranking, limits);
    for (size_t i = 0; i < shown; i++) {
        const struct profile_module *module = &profile->modules.items[ranking.items[i].id];
        table_add(&table, STYLE_PLAIN, "%s", module->name);
        add_time_cell(&table, profile, module->cost.self_s, true);
        add_time_cell(&table, profile, module->cost.total_s, false);
        add_error_cell(&table, profile, module->cost.total_s, module->cost.total_samples);
        table_add(&table, STYLE_FAINT, "%s", module->path);
    }
    double outside_s = profile->modules.items[0].cost.self_s;
    if (outside_s > 0) {
        table_add(&table, STYLE_PLAIN, "[no module]");
        add_time_cell(&table, profile, outside_s, true);
        for (int column = 0; column < 3; column++)
            table_add(&table, STYLE_PLAIN, "%s", "");
    }
    table_print(&table, screen);
    print_what_is_left(profile, &ranking, shown, limits, screen);
}

void print_modules_line(const struct profile *profile, struct screen *screen) {
    static const char title[] = "Modules    ";
    AUTO_RANKING ranking = rank_modules(profile);
    size_t shown = count_shown(profile, &ranking, (struct section_limits){SIZE_MAX, 0.005}),
           used = strlen(title);
    if (!shown)
        return;
    screen_put(screen, STYLE_HEADING, title);
    for (size_t i = 0; i < shown; i++) {
        AUTO_FREE char *name =
            fitted(profile->modules.items[ranking.items[i].id].name, FIT_NAME, screen->width - 16);
        AUTO_FREE char *item =
            format_text("   %s %s", name, percent_figure(profile_share(profile, ranking.items[i].cost)).text);
        if ((used += text_width(item)) <= screen->width)
            screen_put(screen, STYLE_PLAIN, item);
    }
    screen_end_line(screen);
}
