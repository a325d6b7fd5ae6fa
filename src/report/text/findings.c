/* Each finding: what, where, the evidence, and what to try. */
#include "base/file.h"
#include "base/text.h"
#include "profile/python.h"
#include "report/text/figures.h"
#include "report/text/sections.h"

#define INDENT "   "

static const struct profile_line *line_at(const struct profile *profile, uint32_t node) {
    return &profile->lines.items[profile->nodes.items[node].line];
}

static void print_source(const struct profile_line *line, uint32_t number, const char *source,
                         const char *lead, struct screen *screen) {
    AUTO_FREE char *place = format_text("%s%s:%u", lead, path_name(line->file), number);
    AUTO_FREE char *shown = fitted(place, FIT_CUT_START, screen->width / 2);
    AUTO_FREE char *text =
        fitted(source, FIT_CUT_END, screen->width - text_width(shown) - 2 * strlen(INDENT));
    screen_put(screen, STYLE_PLAIN, INDENT);
    screen_put(screen, STYLE_FAINT, shown);
    screen_put(screen, STYLE_FAINT, *text ? " │ " : "");
    screen_put(screen, STYLE_PLAIN, text);
    screen_end_line(screen);
}

/* It matters where a function has several callers, of which this one is to blame. */
static bool is_one_of_several(const struct profile *profile, const struct profile_finding *finding) {
    uint32_t function = node_function(profile, finding->node),
             caller = profile->nodes.items[profile->nodes.items[finding->node].parent].line;
    if (finding->cause > CAUSE_ALLOCATION)
        return false;
    ARRAY_EACH (node, profile->nodes)
        if (profile->lines.items[node->line].function == function &&
            profile->nodes.items[node->parent].line != caller && !node->repeats_function)
            return true;
    return false;
}

static void print_places(const struct profile *profile, const struct profile_finding *finding,
                         struct screen *screen) {
    const struct profile_line *line = line_at(profile, finding->node);
    bool is_own = finding->node == finding->user_node;
    bool shows_place = is_own || !finding->user_node || is_python_function(profile, line->function);
    if (finding->line_number && shows_place)
        print_source(line, finding->line_number, finding->source, "", screen);
    uint32_t caller = !is_own                               ? finding->user_node
                      : is_one_of_several(profile, finding) ? profile->nodes.items[finding->node].parent
                                                            : 0;
    line = line_at(profile, caller);
    if (line->number)
        print_source(line, line->number, line->source, shows_place ? "called from " : "", screen);
}

static void print_finding(const struct profile *profile, size_t index, struct screen *screen) {
    const struct profile_finding *finding = &profile->findings.items[index];
    const struct profile_stage *stage = &profile->stages.items[finding->stage];
    AUTO_BUFFER ending = {0};
    buffer_format(&ending, " (%s of %s", percent_figure(finding->share).text,
                  profile->run.wall_s == profile->run.whole_wall_s ? "the run" : "this time");
    if (finding->stage && stage->source != SOURCE_PHASE && !strstr(finding->headline, stage->name)) {
        AUTO_FREE char *name = fitted(stage->name, FIT_NAME, screen->width / 5);
        buffer_format(&ending, ", %sin %s", finding->is_partly_in_stage ? "partly " : "", name);
    }
    buffer_append(&ending, ")");
    AUTO_FREE char *number = format_text("%zu. ", index + 1);
    size_t taken = strlen(number) + text_width(buffer_text(&ending));
    AUTO_FREE char *headline =
        fitted(finding->headline, FIT_NAME, screen->width - LESSER(taken, screen->width - 10));
    screen_put(screen, STYLE_HEADING, number);
    screen_put(screen, is_plain_work(finding->cause) ? STYLE_HEADING : STYLE_HOT, headline);
    screen_put(screen, STYLE_PLAIN, buffer_text(&ending));
    screen_end_line(screen);
    print_places(profile, finding, screen);
    screen_paragraph(screen, STYLE_PLAIN, INDENT, finding->explanation);
    screen_paragraph(screen, STYLE_HEADING, INDENT "Try: ", finding->advice);
}

void print_brief_findings(const struct profile *profile, size_t most_lines, struct screen *screen) {
    enum { MOST_SHOWN = 3 };
    for (size_t i = 0; i < LESSER(profile->findings.count, MOST_SHOWN); i++) {
        AUTO_SCREEN part = screen_like(screen);
        print_finding(profile, i, &part);
        if (i && (profile->findings.items[i].share < 0.08 ||
                  screen_line_count(screen) + screen_line_count(&part) > most_lines))
            break;
        buffer_bytes(&screen->text, part.text.items, part.text.count);
    }
}

void print_findings(const struct profile *profile, struct section_limits limits, struct screen *screen) {
    size_t count = LESSER(profile->findings.count, limits.rows);
    for (size_t i = 0; i < count; i++) {
        if (i)
            screen_end_line(screen);
        print_finding(profile, i, screen);
    }
    if (!count)
        screen_paragraph(screen, STYLE_PLAIN, "", "No cause could be told for as much as 3% of the run.");
    print_rows_left(profile->findings.count - count, limits, screen);
}
