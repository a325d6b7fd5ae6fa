/* One recording on Windows, from starting the program to the end of its samples. */
#pragma once
#include "record/capture_output.h"
#include "record/stages/stage_link.h"
#include "record/windows/control_desk.h"
#include "record/windows/gauges.h"
#include "record/windows/sampler.h"

struct session {
    struct session_options options;
    struct output_file output;
    struct capture_writer writer;
    struct recorder recorder;
    struct program program;
    struct guardian guardian;
    struct family family;
    struct sampler sampler;
    struct gauges gauges;
    struct stage_link stages;
    struct control_desk desk;
    HANDLE timer;
    uint64_t start_ns, resume_at_ns;
    bool has_left_time_out;
};

/* Gives 0, or else the status to exit with. Either way the session needs session_deinit. */
int session_start(const struct session_options *options, struct session *session, struct error *error);
void session_set_paused(struct session *session, bool is_paused);
/* Until the program ends, or the recording does. */
void session_run(struct session *session);
/* After the names have been added. False if the capture could not be written. */
bool session_close(struct session *session, struct error *error);
/* The exit code of a program that we started; else 0. */
int session_await_exit(struct session *session);
void session_deinit(struct session *session);
