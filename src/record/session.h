/* One recording, from finding the program to its exit. */
#pragma once
#include "base/output_file.h"
#include "record/engine.h"
#include "record/relay.h"

struct session_options {
    const char *output_path, *engine;
    double rate_hz;
    bool keeps_stacks;
    char **words; /* the program and its arguments */
};

struct session {
    struct launch launch;
    struct relay relay;
    struct output_file output;
    struct capture_writer writer;
    struct engine *engine;
    struct recorder recorder;
    uint64_t start_ns;
};

/* Returns 0 once the program runs. Otherwise it returns whyslow's exit status, and any earlier capture at
 * the output's path is untouched. The session needs session_deinit either way. */
int session_start(const struct session_options *options, struct session *session, struct error *error);
/* Records until the program ends, and returns its exit status. The capture is left open, for names. */
int session_run(struct session *session);
/* False if any part of the capture could not be written. */
bool session_close(struct session *session, struct error *error);
void session_deinit(struct session *session);
