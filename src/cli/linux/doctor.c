#include "cli/cli.h"
#include "cli/options.h"
#include "record/checkup.h"

#include <unistd.h>

int command_doctor(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_NONE, &options, &error) ||
        (options.operands[0] && !FAIL(&error, "doctor takes no arguments.")))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help(NULL);
    struct checkup checkup;
    checkup_run(&checkup);
    AUTO_SCREEN screen = screen_for(STDOUT_FILENO);
    ARRAY_EACH (check, checkup.checks) {
        AUTO_FREE char *lead = format_text("%-4s%-18s", check->works ? "yes" : "NO", check->subject);
        screen_paragraph(&screen, check->works ? STYLE_PLAIN : STYLE_WARNING, lead, check->detail.message);
    }
    screen_end_line(&screen);
    AUTO_FREE char *conclusion =
        checkup.best_engine ? format_text("whyslow will use the %s engine.", checkup.best_engine)
                            : copy_text("No engine works here. Any one of the remedies above is enough.");
    screen_paragraph(&screen, STYLE_PLAIN, "", conclusion);
    ARRAY_FREE(checkup.checks);
    return print_result(buffer_span(&screen.text));
}
