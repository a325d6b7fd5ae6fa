#include "cli/cli.h"
#include "cli/open_profile.h"
#include "report/json/json_report.h"

#include <unistd.h>

static int print_report(const struct opened_profile *opened, struct options *options) {
    AUTO_SCREEN screen = screen_for(STDOUT_FILENO);
    struct error error;
    options->view.capture_path = options->operands[0];
    if (options->wants_json) {
        json_report(&opened->profile, &screen.text);
    } else if (!text_report(&opened->profile, &options->view, &screen, &error)) {
        complain("%s %s", opened->path, error.message);
        return STATUS_BAD_INPUT;
    }
    return print_result(buffer_span(&screen.text));
}

int command_report(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_FILTER | OPTIONS_VIEW, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("report");
    if (options.wants_json && (options.view.sections || options.view.callers_of || options.view.limit ||
                               options.view.filter.counts_waits)) {
        complain(
            "--json is always complete, and takes no sections, --limit or --wall. For stacks, use export.");
        return STATUS_BAD_INPUT;
    }
    options.view.filter.folds_kernel =
        !options.wants_json && !options.view.sections && !options.view.callers_of;
    struct opened_profile opened;
    int status = open_profile(&options, &opened);
    if (!status)
        status = print_report(&opened, &options);
    profile_deinit(&opened.profile);
    return status;
}
