/* One recording, from finding the program to the last sample. */
#pragma once
#include "record/calls/call_link.h"
#include "record/capture_output.h"
#include "record/devices/device_link.h"
#include "record/engine.h"
#include "record/gles/gl_link.h"
#include "record/hooks/breakpoint_link.h"
#include "record/ledger/discovery.h"
#include "record/ledger/gauges.h"
#include "record/stages/stage_link.h"

struct session {
    struct session_options options;
    struct launch launch;
    struct relay relay;
    struct output_file output;
    struct capture_writer writer;
    struct agent_link agent;
    struct stage_link stages;
    struct hook_link hooks;
    struct breakpoint_link breakpoints;
    struct call_link calls;
    struct device_link devices;
    struct gl_link gl;
    struct error agent_obstacle; /* empty if the program has the agent */
    struct engine *engine;
    struct recorder recorder;
    struct discovery discovery;
    struct gauges gauges;
    size_t cpu_count; /* that the program may use */
    uint64_t start_ns;
    uint64_t resume_at_ns; /* NEVER unless it is waiting out a delay */
    bool is_over, has_left_time_out;
};

/* Returns 0 once the program runs. Otherwise it returns whyslow's exit status, and any earlier capture at
 * the output's path is untouched. The session needs session_deinit either way. */
int session_start(const struct session_options *options, struct session *session, struct error *error);
/* Records until the program ends, or until it is told to stop. The capture is left open, for names. */
void session_run(struct session *session);
/* False if any part of the capture could not be written. */
bool session_close(struct session *session, struct error *error);
/* Waits for the program if it still runs, and returns its exit status; 0 when attached. */
int session_await_exit(struct session *session);
void session_deinit(struct session *session);

/* For session_start. */
void session_set_paused(struct session *session, bool is_paused);
