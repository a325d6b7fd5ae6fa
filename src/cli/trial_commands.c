#include "cli/trial_commands.h"

#include "base/file.h"
#include "cli/cli.h"

#include <unistd.h>

int run_trials(const struct options *options, struct trials *trials) {
    struct error error;
    if (options->trials.rounds && options->trials.budget_s > 0) {
        complain("give either --runs or --budget, not both.");
        return STATUS_BAD_INPUT;
    }
    trials->options = &options->trials;
    bool is_done = trials_run(trials, &error);
    struct buffer *output = &trials->error_output;
    if (!is_done && output->count) {
        if (output->items[output->count - 1] != '\n')
            buffer_byte(output, '\n');
        write_all(STDERR_FILENO, buffer_span(output));
    }
    buffer_deinit(output);
    return is_done ? 0 : fail_with(STATUS_BAD_INPUT, &error);
}
