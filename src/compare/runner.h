/* Records one run in a `whyslow record` of its own, so that every run starts alike. The program reads
 * nothing, and what it writes is dropped unless it fails. */
#pragma once
#include "compare/trials.h"

struct runner {
    const struct trial_options *options;
    char *folder, *capture_path;
};

/* Until runner_deinit, Ctrl-C and the like end only the current run. On failure there is nothing to free. */
bool runner_init(const struct trial_options *options, struct runner *runner, struct error *error);
void runner_deinit(struct runner *runner);

/* Adds a run to the series. It also fails if it is interrupted. */
bool runner_record(struct runner *runner, const struct contender *contender, struct series *series,
                   struct buffer *error_output, struct error *error);
bool runner_was_interrupted(void);
