#include "cli/cli.h"
#include "cli/open_profile.h"
#include "cli/pages.h"
#include "report/json/json_report.h"

#include <unistd.h>

static int print_report(const struct opened_profile *opened, struct options *options) {
    AUTO_SCREEN screen = screen_for(STDOUT_FILENO);
    struct error error;
    options->view.capture_path = options->operands[0];
    AUTO_BUFFER import_words = {0};
    put_import_options(&options->import, &import_words);
    options->view.import_words = buffer_text(&import_words);
    if (options->wants_json) {
        json_report(&opened->profile, &screen.text);
    } else if (!text_report(&opened->profile, &options->view, &screen, &error)) {
        complain("%s %s", opened->path, error.message);
        return STATUS_BAD_INPUT;
    }
    return print_result(buffer_span(&screen.text));
}

static int write_page(struct options *options) {
    if (options->wants_json || options->view.sections || options->view.callers_of || options->view.limit) {
        complain("--html is always complete, and takes no sections, --limit or --json.");
        return STATUS_BAD_INPUT;
    }
    AUTO_BUFFER page = {0};
    int status = check_page_path(options, options->operands[0] ? options->operands
                                                               : (char *[]){DEFAULT_CAPTURE, NULL});
    status = status ? status : open_as_page(options, &page);
    return status ? status : save_page(options->page_path, buffer_span(&page));
}

int command_report(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NAMES | OPTIONS_FILTER | OPTIONS_VIEW, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help("report");
    if (options.page_path)
        return write_page(&options);
    if (options.omits_source) {
        complain("--no-source goes with --html FILE.");
        return STATUS_BAD_INPUT;
    }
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
