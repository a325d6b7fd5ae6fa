/* `whyslow record`, and the bare form, which also prints the report. */
#include "analysis/analysis.h"
#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/recording.h"
#include "finish/finish.h"
#include "remote/remote_session.h"
#include "symbols/function_search.h"

#include <stdio.h>
#include <unistd.h>

static struct session session;

static void let_program_finish(void) {
    fputs("whyslow: out of memory, so the recording ends here. The program runs on.\n", stderr);
    relay_wait(&session.relay);
    _exit(STATUS_OWN_FAILURE);
}

static void print_report(const char *path, int fd) {
    struct error error;
    struct capture capture;
    /* By now the path may lead to another recording, or the program may have removed it. */
    if (lseek(fd, 0, SEEK_SET) || !capture_read(fd, CAPTURE_USUAL, &capture, &error)) {
        complain("%s cannot be read back, so there is no report. With -o, name a plain file.", path);
        return;
    }
    struct profile profile;
    AUTO_SCREEN screen = screen_for(STDERR_FILENO);
    struct text_request request = {.filter = WHOLE_RUN, .capture_path = unless_default(path)};
    request.filter.folds_kernel = true;
    screen_end_line(&screen); /* the program's last line may be unfinished */
    if (profile_build(&capture, request.filter, &profile, &error)) {
        analyze(&capture, &profile);
        if (text_report(&profile, &request, &screen, &error))
            write_all(STDERR_FILENO, buffer_span(&screen.text));
    }
    profile_deinit(&profile);
    capture_deinit(&capture);
}

/* Scripts get no chatter, but everyone learns of a loss. */
static void print_receipt(const char *path) {
    const struct recorder *recorder = &session.recorder;
    if (recorder->lost_count)
        complain("samples were lost: %s. Lower the rate with -F, or leave a CPU free.",
                 grouped(recorder->lost_count).text);
    if (!isatty(STDERR_FILENO))
        return;
    AUTO_BUFFER command = {0};
    buffer_append(&command, "whyslow report ");
    if (unless_default(path))
        shell_put_word(&command, path);
    complain("%s samples are in %s. Next: %s", grouped(recorder->sample_count).text, path,
             buffer_text(&command));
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
    finish_recording(&session, &options->paths);
    bool is_written = session_close(&session, &error);
    bool runs_on = session.relay.program && !session.relay.has_ended;
    if (!runs_on)
        relay_release_signals(&session.relay);
    if (is_written && prints_report)
        print_report(path, session.output.fd);
    else if (is_written)
        print_receipt(path);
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
            print_report(path, remote.output.fd);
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

static int run(int count, char **words, bool prints_report) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_RECORD | OPTIONS_NAMES, &options, &error))
        return fail_with(STATUS_OWN_FAILURE, &error);
    if (options.wants_help)
        return print_help(prints_report ? NULL : "record");
    AUTO_FREE char *path = prepare_recording(&options, prints_report ? "" : "record -- ");
    if (!path)
        return STATUS_OWN_FAILURE;
    if (options.target.name)
        return record_remotely(&options, path, prints_report, NULL);
    int status = record(&options, path, prints_report, NULL);
    session_deinit(&session);
    return status;
}

int command_record(int count, char **words) {
    return run(count, words, false);
}

int command_record_and_report(int count, char **words) {
    return run(count, words, true);
}
