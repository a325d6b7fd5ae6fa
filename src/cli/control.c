/* `whyslow pause`, `resume` and `stop`. */
#include "record/control.h"
#include "cli/cli.h"
#include "cli/options.h"

#include <unistd.h>

/* A script may have started the recorder on the line before. */
static void await_recorder(const char *capture_path) {
    enum { TRIES = 200, TRY_EVERY_US = 10000 };
    for (int i = 0; i < TRIES && !control_has_recorder(capture_path); i++)
        usleep(TRY_EVERY_US);
}

int command_control(int count, char **words) {
    struct error error;
    AUTO_OPTIONS options;
    const char *command = words[0];
    if (!options_parse(count, words, OPTIONS_NONE, &options, &error))
        return fail_with(STATUS_BAD_INPUT, &error);
    if (options.wants_help)
        return print_help(command);
    if (options.operands[0] && options.operands[1]) {
        complain("give one capture, not both %s and %s.", options.operands[0], options.operands[1]);
        return STATUS_BAD_INPUT;
    }
    enum control_request request = !strcmp(command, "pause")    ? CONTROL_PAUSE
                                   : !strcmp(command, "resume") ? CONTROL_RESUME
                                                                : CONTROL_STOP;
    const char *capture_path = options.operands[0] ? options.operands[0] : DEFAULT_CAPTURE;
    await_recorder(capture_path);
    return control_send(capture_path, request, &error) ? 0 : fail_with(STATUS_BAD_INPUT, &error);
}
