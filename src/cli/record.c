/* `whyslow record`, and the bare form, which also prints the report. */
#include "base/file.h"
#include "base/shell.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "finish/finish.h"

#include <stdio.h>
#include <unistd.h>

static struct session session;

static void let_program_finish(void) {
    fputs("whyslow: out of memory, so the recording ends here. The program runs on.\n", stderr);
    relay_wait(&session.relay);
    _exit(STATUS_OWN_FAILURE);
}

static const char *unless_default(const char *path) {
    return strcmp(path, DEFAULT_CAPTURE) ? path : NULL;
}

static void print_report(const char *path) {
    struct error error;
    struct capture capture;
    /* By now the path may lead to another recording, or the program may have removed it. */
    if (lseek(session.output.fd, 0, SEEK_SET) ||
        !capture_read(session.output.fd, CAPTURE_USUAL, &capture, &error)) {
        complain("%s cannot be read back, so there is no report. With -o, name a plain file.", path);
        return;
    }
    struct profile profile;
    AUTO_SCREEN screen = screen_for(STDERR_FILENO);
    struct text_request request = {.filter = WHOLE_RUN, .capture_path = unless_default(path)};
    request.filter.folds_kernel = true;
    screen_end_line(&screen); /* the program's last line may be unfinished */
    if (profile_build(&capture, request.filter, &profile, &error) &&
        text_report(&profile, &request, &screen, &error))
        write_all(STDERR_FILENO, buffer_span(&screen.text));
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

static void print_how_to_end(const struct options *options, const char *path) {
    AUTO_BUFFER file = {0};
    if (unless_default(path)) {
        buffer_byte(&file, ' ');
        shell_put_word(&file, path);
    }
    if (options->session.starts_paused && isatty(STDERR_FILENO))
        complain("paused. To record, type elsewhere: whyslow resume%s", buffer_text(&file));
    else if (options->session.running && !options->session.duration_ns && isatty(STDERR_FILENO))
        complain("recording process %d until it ends, or until Ctrl-C.", options->session.running);
}

static int record(struct options *options, bool prints_report) {
    const char *path = options->output_path ? options->output_path : DEFAULT_CAPTURE;
    options->session.output_path = path;
    options->session.words = options->operands;
    memory_on_exhaustion(let_program_finish);
    struct error error;
    int status = session_start(&options->session, &session, &error);
    if (status)
        return fail_with(status, &error);
    print_how_to_end(options, path);
    session_run(&session);
    finish_recording(&session, &options->paths);
    bool is_written = session_close(&session, &error);
    bool runs_on = session.relay.program && !session.relay.has_ended;
    if (!runs_on)
        relay_release_signals(&session.relay);
    if (is_written && prints_report)
        print_report(path);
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

static int run(int count, char **words, bool prints_report) {
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count, words, OPTIONS_RECORD | OPTIONS_NAMES, &options, &error))
        return fail_with(STATUS_OWN_FAILURE, &error);
    if (options.wants_help)
        return print_help(prints_report ? NULL : "record");
    if (options.operands[0] && options.session.running) {
        complain("give either -p PID or a program to run, not both.");
        return STATUS_OWN_FAILURE;
    }
    if (options.session.starts_paused && options.session.delay_ns) {
        complain("give either --paused or --delay, not both.");
        return STATUS_OWN_FAILURE;
    }
    if (!options.operands[0] && !options.session.running) {
        complain("name the program to run, as in: whyslow %s./program", prints_report ? "" : "record -- ");
        return STATUS_OWN_FAILURE;
    }
    if (options.output_path && !strcmp(options.output_path, "-")) {
        complain("the standard output belongs to the program. With -o, name a file or a pipe.");
        return STATUS_OWN_FAILURE;
    }
    int status = record(&options, prints_report);
    session_deinit(&session);
    return status;
}

int command_record(int count, char **words) {
    return run(count, words, false);
}

int command_record_and_report(int count, char **words) {
    return run(count, words, true);
}
