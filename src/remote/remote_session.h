/* One recording on another machine. One command there runs the recorder and carries the program's streams,
 * and another brings the capture. Signals and requests go by short commands of their own. */
#pragma once
#include "record/session.h"
#include "remote/outpost.h"
#include "symbols/locate.h"

struct remote_session {
    struct transport transport;
    struct outpost outpost;
    struct output_file output;
    struct capture_writer writer;
    struct chunk_reader reader;
    sigset_t earlier_mask;
    pid_t runner, carrier; /* 0 once they have ended */
    int signal_fd, stream_fd;
    const struct gl_desk *desk; /* NULL unless there is a GL option */
    uint32_t wishes_passed;
    uint64_t delay_ends_ns; /* 0 unless it is awaited */
    int status;             /* the runner's */
    bool has_begun, is_whole, was_terminated;
};

/* Returns 0 once the capture is in its place, and otherwise whyslow's exit status; then the error may be
 * empty, if the recorder has spoken. It needs remote_session_deinit either way. */
int remote_session_start(struct target target, const struct session_options *options,
                         struct remote_session *session, struct error *error);
/* Until the recording is over, or the connection is. It names the capture and closes it. False if not all was
 * kept. */
bool remote_session_run(struct remote_session *session, const struct search_paths *paths,
                        struct error *error);
/* The program's exit status. */
int remote_session_await_exit(struct remote_session *session);
void remote_session_deinit(struct remote_session *session);
