#include "report/text/text_report.h"

#include "base/clock.h"
#include "base/shell.h"
#include "base/text.h"
#include "profile/ranking.h"
#include "report/text/fit.h"
#include "report/text/imported.h"
#include "report/text/ranks.h"
#include "report/text/sections.h"

#include <inttypes.h>

enum { USUAL_ROWS = 40, FEWEST_ROWS = 3, TALLEST_SUMMARY = 60, MOST_MATCHES = 3 };
#define WORTH_A_ROW 0.005

static void describe_selection(struct profile_filter filter, struct buffer *text) {
    if (filter.counts_waits)
        buffer_append(text, filter.thread ? "wall time, " : "the wall time of all threads ");
    if (filter.stage)
        buffer_format(text, "stage %s ", filter.stage);
    if (filter.thread)
        buffer_format(text, "thread %s ", filter.thread);
    if (filter.from_ns)
        buffer_format(text, "from %.15g s ", ns_seconds(filter.from_ns));
    if (filter.to_ns != NEVER)
        buffer_format(text, "until %.15g s", ns_seconds(filter.to_ns));
}

static void add_section(const struct profile *profile, section_printer *print, struct section_limits limits,
                        struct screen *screen) {
    AUTO_SCREEN part = screen_like(screen);
    print(profile, limits, &part);
    screen_add_part(screen, &part);
}

static void add_warnings(const struct profile *profile, size_t most_lines, struct screen *screen) {
    AUTO_SCREEN part = screen_like(screen);
    for (size_t i = 0; i < profile->warnings.count; i++) {
        size_t left = profile->warnings.count - i;
        if (screen_line_count(&part) >= most_lines && left > 1) {
            AUTO_FREE char *more = format_text("%zu more warnings: whyslow report --warnings", left);
            screen_paragraph(&part, STYLE_WARNING, "! ", more);
            break;
        }
        screen_paragraph(&part, STYLE_WARNING, "! ", profile->warnings.items[i].message);
    }
    screen_add_part(screen, &part);
}

static void put_filter_options(const struct text_request *request, struct buffer *command) {
    if (request->has_rank)
        buffer_format(command, " --rank %" PRIu64, request->rank);
    if (request->filter.counts_waits)
        buffer_append(command, " --wall");
    if (request->filter.stage) {
        buffer_append(command, " --stage ");
        shell_put_word(command, request->filter.stage);
    }
    if (request->filter.thread) {
        buffer_append(command, " --thread ");
        shell_put_word(command, request->filter.thread);
    }
    if (request->filter.from_ns)
        buffer_format(command, " --from %.15g", ns_seconds(request->filter.from_ns));
    if (request->filter.to_ns != NEVER)
        buffer_format(command, " --to %.15g", ns_seconds(request->filter.to_ns));
    if (request->import_words)
        buffer_append(command, request->import_words);
    if (request->capture_path) {
        buffer_append(command, *request->capture_path == '-' ? " -- " : " ");
        shell_put_word(command, request->capture_path);
    }
}

/* A command is never cut or wrapped, since it is there to be pasted. */
static void add_next_steps(const struct profile *profile, const struct text_request *request,
                           struct screen *screen) {
    static const char lead[] = "Next: ";
    AUTO_RANKING hottest = rank_functions(profile, BY_SELF);
    AUTO_BUFFER ending = {0};
    put_filter_options(request, &ending);
    bool is_about_waits = profile->run.verdict == VERDICT_WAITING && !request->filter.counts_waits;
    AUTO_FREE char *chosen = format_text(
        "whyslow report %s%s", is_about_waits ? "--wall --tree" : "--functions", buffer_text(&ending));
    for (size_t i = 0; !is_about_waits && i < LESSER(hottest.count, 5); i++) {
        const struct profile_function *function = &profile->functions.items[hottest.items[i].id];
        AUTO_BUFFER command = {0};
        buffer_append(&command, "whyslow report --callers ");
        shell_put_word(&command, function->name);
        buffer_append(&command, buffer_text(&ending));
        if (function->kind <= FUNCTION_KIND_WAIT && function->kind != FUNCTION_KIND_INSTRUMENTATION &&
            strlen(lead) + command.count <= screen->width) {
            free(chosen);
            chosen = buffer_release_text(&command);
            break;
        }
    }
    const struct profile_finding *first = profile->findings.count ? profile->findings.items : NULL;
    const char *found = first ? profile->functions.items[node_function(profile, first->node)].name : NULL;
    /* A name that starts with a dash would be taken for an option. */
    if (first && first->is_in_instructions && *found != '-') {
        AUTO_BUFFER command = {0};
        buffer_append(&command, "whyslow annotate ");
        shell_put_word(&command, found);
        buffer_append(&command, buffer_text(&ending));
        if (strlen(lead) + command.count <= screen->width) {
            free(chosen);
            chosen = buffer_release_text(&command);
        }
    }
    if (first && is_of_device(first->cause)) {
        free(chosen);
        chosen = format_text("whyslow report --%s%s", has_devices(&profile->devices) ? "opencl" : "gl",
                             buffer_text(&ending));
    }
    AUTO_FREE char *shown = printable(chosen);
    screen_end_line(screen);
    screen_put(screen, STYLE_HEADING, lead);
    screen_put(screen, STYLE_PLAIN, shown);
    const char *others = profile->ranks.count                     ? " · --ranks · --rank N"
                         : profile_is_imported(profile)           ? " · --tree · --lines"
                         : starts_with(shown, "whyslow annotate") ? " · whyslow report --findings"
                                                                  : " · --findings · --tree · --threads";
    if (strlen(lead) + text_width(shown) + text_width(others) <= screen->width)
        screen_put(screen, STYLE_FAINT, others);
    screen_end_line(screen);
}

static size_t rows_wanted(const struct profile *profile, section_printer *print, size_t most,
                          const struct screen *screen) {
    AUTO_SCREEN trial = screen_like(screen);
    print(profile, (struct section_limits){most, WORTH_A_ROW}, &trial);
    return trial.text.count ? GREATER(screen_line_count(&trial) - 1, 1) : 0;
}

/* Rows go round to the sections that still want them. A section also takes a blank line and a title. */
static void add_summary_sections(const struct profile *profile, size_t spare_lines, size_t limit,
                                 const struct screen *findings, struct screen *screen) {
    struct {
        section_printer *print;
        size_t most, wanted, rows;
    } parts[] = {{print_brief_stages, 10}, {print_stage_notes, 5},      {print_operations, 8},
                 {print_device_waits, 4},  {print_focus_waits, 6},      {print_functions, 15},
                 {print_events, 8},        {print_brief_call_tree, 18}, {print_lines, 6}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i].print = printer_for(profile, parts[i].print);
        parts[i].wanted = profile->ranks.count && parts[i].print == print_brief_stages
                              ? 0
                              : rows_wanted(profile, parts[i].print, limit ? limit : parts[i].most, screen);
        size_t fewest = LESSER(parts[i].wanted, FEWEST_ROWS);
        /* On a small screen the later sections give way. Those before the functions leave room for them. */
        size_t kept = has_devices(&profile->devices) && i < 5 ? FEWEST_ROWS + 2 : 0;
        if (!limit && fewest + 2 + kept > spare_lines && parts[i].print != print_functions)
            parts[i].wanted = fewest = 0;
        parts[i].rows = limit ? parts[i].wanted : fewest;
        spare_lines -= LESSER(spare_lines, parts[i].rows ? parts[i].rows + 2 : 0);
    }
    for (size_t turn = 0; spare_lines && turn < TALLEST_SUMMARY * COUNT_OF(parts); turn++) {
        static const size_t order[] = {0, 2, 5, 0, 7, 1, 2, 3, 4, 0, 5, 7, 6, 8};
        size_t i = order[turn % COUNT_OF(order)];
        if (parts[i].rows < parts[i].wanted) {
            parts[i].rows++;
            spare_lines--;
        }
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].print == print_operations)
            screen_add_part(screen, findings);
        if (parts[i].rows)
            add_section(profile, parts[i].print, (struct section_limits){parts[i].rows, WORTH_A_ROW}, screen);
    }
}

static void add_summary(const struct profile *profile, const struct text_request *request,
                        struct screen *screen) {
    size_t height = LESSER(GREATER(screen->height, 24), TALLEST_SUMMARY) - 1; /* the prompt follows */
    AUTO_SCREEN modules = screen_like(screen);
    AUTO_SCREEN ending = screen_like(screen);
    AUTO_SCREEN opening = screen_like(screen);
    print_verdict(profile, &opening);
    if (profile->ranks.count)
        print_spreads(profile,
                      (struct section_limits){height > 40   ? 4
                                              : height > 30 ? 2
                                                            : 0,
                                              0.03},
                      &opening);
    else if (!profile_is_imported(profile))
        print_thread_states(profile, &opening);
    screen_add_part(screen, &opening);
    AUTO_SCREEN gl = screen_like(screen);
    print_gl_dashboard(profile, false, &gl);
    screen_add_part(screen, &gl);
    if (profile->modules.count > 2 && height > 30)
        print_modules_line(profile, &modules);
    if (height > 30 && !request->filter.stage && !profile->ranks.count)
        print_resources_line(profile, &modules);
    screen_add_part(&ending, &modules);
    add_warnings(profile, screen->is_terminal ? height / 6 : SIZE_MAX, &ending);
    if (profile->run.samples || profile->waits.count || profile_is_imported(profile))
        add_next_steps(profile, request, &ending);
    AUTO_SCREEN findings = screen_like(screen);
    print_brief_findings(profile, height / 3, &findings);
    size_t taken = screen_line_count(screen) + screen_line_count(&ending) + screen_line_count(&findings) +
                   (findings.text.count > 0);
    add_summary_sections(profile, height - LESSER(taken, height), request->limit, &findings, screen);
    buffer_bytes(&screen->text, ending.text.items, ending.text.count);
}

static bool add_callers(const struct profile *profile, const char *name, struct section_limits limits,
                        struct screen *screen, struct error *error) {
    AUTO_RANKING matches = find_functions(profile, name);
    if (!matches.count)
        return FAIL(error,
                    "has no samples in a function named \"%.200s\". --functions lists those that it has.",
                    name);
    for (size_t i = 0; i < LESSER(matches.count, MOST_MATCHES); i++) {
        screen_end_line(screen);
        print_callers(profile, matches.items[i].id, limits, screen);
    }
    if (matches.count > MOST_MATCHES) {
        AUTO_FREE char *more = format_text("%zu smaller functions match too. Give more of the name.",
                                           matches.count - MOST_MATCHES);
        screen_end_line(screen);
        screen_paragraph(screen, STYLE_FAINT, "… ", more);
    }
    return true;
}

bool text_report(const struct profile *profile, const struct text_request *request, struct screen *screen,
                 struct error *error) {
    AUTO_BUFFER selection = {0};
    if (request->has_rank)
        buffer_format(&selection, "rank %" PRIu64 " ", request->rank);
    describe_selection(request->filter, &selection);
    print_header(profile, buffer_text(&selection), screen);
    if (!request->sections && !request->callers_of) {
        add_summary(profile, request, screen);
        return true;
    }

    struct section_limits limits = {request->limit ? request->limit : USUAL_ROWS, 0, true};
    struct section_limits tree_limits = {limits.rows, request->limit ? 0 : WORTH_A_ROW / 2};
    static section_printer *const printers[] = {
        print_functions, print_call_tree,    print_lines,    print_modules, print_threads,
        print_waits,     print_system_calls, print_timeline, print_events,  print_stages,
        print_findings,  print_ranks,        print_devices,  print_gl};
    for (size_t i = 0; i < COUNT_OF(printers); i++)
        if (request->sections & 1U << i)
            add_section(profile, printer_for(profile, printers[i]),
                        1U << i == SECTION_TREE ? tree_limits : limits, screen);
    if (request->callers_of && !add_callers(profile, request->callers_of, tree_limits, screen, error))
        return false;
    add_warnings(profile, SIZE_MAX, screen);
    return true;
}
