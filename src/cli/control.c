/* `whyslow pause`, `resume` and `stop`. */
#include "record/control.h"
#include "cli/cli.h"
#include "cli/options.h"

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
    return control_send(options.operands[0] ? options.operands[0] : DEFAULT_CAPTURE, request, &error)
               ? 0
               : fail_with(STATUS_BAD_INPUT, &error);
}
