/* The system's part of a runner. */
#pragma once
#include "compare/runner.h"
#include "record/session_options.h"

enum { MOST_PATIENT = 2 }; /* interrupts. One more ends the recorder */

/* See runner_was_interrupted. */
void watch_interrupts(void);
void stop_watching_interrupts(void);

/* Runs `whyslow record` with those options, and gives its exit status; or -1 if it cannot be started. */
long long run_recorder(const struct words *options, const struct contender *contender,
                       struct buffer *error_output, struct error *error);
void keep_end_of_output(struct buffer *output, const void *bytes, size_t size);
