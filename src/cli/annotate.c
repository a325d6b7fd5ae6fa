#include "cli/cli.h"
#include "cli/open_profile.h"
#include "profile/python.h"
#include "profile/ranking.h"
#include "report/text/annotation.h"
#include "symbols/function_name.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_MATCHES = 3 };

static int refuse_name(const struct opened_profile *opened, const char *name) {
    const struct profile *profile = &opened->profile;
    struct near_names near = {0};
    AUTO_FREE char *key = function_name_key(name);
    ARRAY_EACH (function, profile->functions)
        if (function->kind <= FUNCTION_KIND_STRIPPED && function->cost.total_s > 0)
            near_names_consider(&near, name, key, function->name);
    AUTO_BUFFER list = {0};
    for (size_t i = 0; i < near.count; i++) {
        buffer_format(&list, "%s%.100s", i ? ", " : " The nearest names: ", near.items[i].text);
        free(near.items[i].text);
    }
    complain(
        "%s has no samples in a function named \"%.200s\".%s%s whyslow report --functions lists them all.",
        opened->path, name, buffer_text(&list), list.count ? "." : "");
    return STATUS_BAD_INPUT;
}

/* A library's entry point only hands its work on, often to code that has no name to ask for. Returns that. */
static uint32_t print_function(const struct code_evidence *evidence, uint32_t function, bool shows_all,
                               struct screen *screen) {
    struct annotation annotation;
    annotation_init(evidence, function, &annotation);
    if (screen->text.count)
        screen_end_line(screen);
    print_annotation(evidence->profile, &annotation, shows_all, screen);
    uint32_t worker = !annotation.copies.count && !annotation.lines.count && annotation.callees.count
                          ? annotation.callees.items[0].id
                          : 0;
    annotation_deinit(&annotation);
    return worker;
}

static int print_matches(struct opened_profile *opened, const char *name, bool shows_all) {
    AUTO_RANKING matches = find_functions(&opened->profile, name);
    if (!matches.count)
        return refuse_name(opened, name);
    AUTO_SCREEN screen = screen_for(STDOUT_FILENO);
    AUTO_CODE_EVIDENCE evidence;
    code_evidence_init(&opened->capture, &opened->profile, &evidence);
    size_t shown = 0;
    for (; shown < LESSER(matches.count, MOST_MATCHES) &&
           matches.items[shown].cost >= 0.05 * matches.items[0].cost;
         shown++) {
        uint32_t worker = print_function(&evidence, matches.items[shown].id, shows_all, &screen);
        if (worker)
            print_function(&evidence, worker, shows_all, &screen);
    }
    print_annotation_key(shown == 1 && is_python_function(&opened->profile, matches.items[0].id), &screen);
    AUTO_FREE char *more =
        format_text("Smaller functions match too (%zu). Give more of the name.", matches.count - shown);
    if (shown < matches.count)
        screen_paragraph(&screen, STYLE_FAINT, "… ", more);
    return print_result(buffer_span(&screen.text));
}

int command_annotate(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_FILTER | OPTIONS_ANNOTATE, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("annotate");
    const char *name = *options.operands++;
    if (!name || !*name || (options.view.limit && options.view.limit != SIZE_MAX)) {
        complain(name && *name
                     ? "annotate takes only --limit all."
                     : "annotate needs the name of a function. whyslow report --functions lists them.");
        return STATUS_BAD_INPUT;
    }
    options.keeps_capture = true;
    struct opened_profile opened;
    int status = open_profile(&options, &opened);
    if (!status && opened.profile.ranks.count) {
        complain("%s is merged, and each part has its own code. Choose one, as with --rank %" PRIu64 ".",
                 opened.path, opened.profile.ranks.items[opened.profile.spreads.work.most_at].number);
        status = STATUS_BAD_INPUT;
    }
    if (!status)
        status = print_matches(&opened, name, options.view.limit == SIZE_MAX);
    capture_deinit(&opened.capture);
    profile_deinit(&opened.profile);
    return status;
}
