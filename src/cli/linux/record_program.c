#include "cli/cli.h"
#include "cli/recording.h"
#include "finish/finish.h"
#include "record/session.h"
#include "remote/remote_session.h"
#include "symbols/function_search.h"

#include <stdio.h>
#include <unistd.h>

static struct session session;

static void let_program_finish(void) {
    fputs("whyslow: out of memory, so the recording ends here. The program runs on.\n", stderr);
    relay_only_wait(&session.relay);
    _exit(STATUS_OWN_FAILURE);
}

static bool is_interrupted(void *relay) {
    return relay_take_interrupt(relay);
}

static int record(struct options *options, const char *path, bool prints_report,
                  const struct recording_observer *observer) {
    struct error error;
    options->session.output_path = path;
    options->session.words = options->operands;
    options->session.finder = function_finder_in(&options->paths);
    options->session.finder.tell = complain;
    memory_on_exhaustion(let_program_finish);
    int status = session_start(&options->session, &session, &error);
    if (status)
        return fail_with(status, &error);
    if (observer)
        observer->on_start(observer->context);
    print_how_to_end(options, path);
    session_run(&session);
    finish_recording(&session.recorder, session.start_ns, &options->paths,
                     (struct impatience){is_interrupted, &session.relay});
    bool is_written = session_close(&session, &error);
    bool runs_on = session.relay.program && !session.relay.has_ended;
    if (!runs_on)
        relay_release_signals(&session.relay);
    if (is_written && prints_report)
        print_recorded_report(path, session.output.fd);
    else if (is_written)
        print_receipt(path, session.recorder.sample_count, session.recorder.lost_count);
    if (is_written && runs_on && isatty(STDERR_FILENO))
        complain("the recording is over, and the program runs on.");
    status = session_await_exit(&session);
    if (!is_written && session.relay.program)
        complain("%s The program ran to its end, with exit status %d.", error.message, status);
    else if (!is_written)
        complain("%s", error.message);
    return is_written ? status : STATUS_OWN_FAILURE;
}

static int record_remotely(struct options *options, const char *path, bool prints_report,
                           struct recording_observer *observer) {
    if (option_beyond_boards(options)) {
        complain("%s cannot be used with %s", options->target.is_android ? "--adb" : "--ssh",
                 option_beyond_boards(options));
        return STATUS_OWN_FAILURE;
    }
    struct error error;
    struct remote_session remote;
    options->session.output_path = path;
    options->session.words = options->operands;
    int status = remote_session_start(options->target, &options->session, &remote, &error);
    if (!status) {
        if (observer)
            observer->on_start(observer->context);
        print_how_to_end(options, path);
        bool is_kept = remote_session_run(&remote, &options->paths, &error);
        if (prints_report && !remote.writer.chunks.failure)
            print_recorded_report(path, remote.output.fd);
        status = is_kept ? remote_session_await_exit(&remote) : fail_with(STATUS_OWN_FAILURE, &error);
    } else if (*error.message) {
        complain("%s", error.message);
    }
    if (observer)
        observer->was_terminated = remote.was_terminated;
    remote_session_deinit(&remote);
    return status;
}

int record_observed(struct options *options, const char *path, struct recording_observer *observer) {
    if (options->target.name)
        return record_remotely(options, path, false, observer);
    int status = record(options, path, false, observer);
    observer->was_terminated = session.relay.was_terminated;
    session_deinit(&session);
    return status;
}

int record_program(struct options *options, const char *path, bool prints_report) {
    if (options->target.name)
        return record_remotely(options, path, prints_report, NULL);
    int status = record(options, path, prints_report, NULL);
    session_deinit(&session);
    return status;
}
