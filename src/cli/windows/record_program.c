#include "base/text.h"
#include "base/windows/interrupts.h"
#include "cli/cli.h"
#include "cli/recording.h"
#include "finish/finish.h"
#include "record/windows/session.h"

#include <stdio.h>
#include <unistd.h>

static struct session session;

/* No thread is suspended while memory is allocated, and the guardian would see to it anyway. */
static void let_program_finish(void) {
    fputs("whyslow: out of memory, so the recording ends here. The program runs on.\n", stderr);
    session_await_exit(&session);
    _exit(STATUS_OWN_FAILURE);
}

static bool is_interrupted(void *context) {
    unsigned *seen = context, before = *seen;
    *seen = interrupts_count();
    return *seen != before || console_is_closing();
}

static const char *refusal(const struct options *options) {
    if (options->target.name)
        return "there are no --ssh and --adb on Windows. Record from Linux; the capture opens here too.";
    if (options->session.stage_functions.count)
        return "there is no --stage FUNCTION on Windows. Mark stages with whyslow.h.";
    if (options->session.keeps_stacks)
        return "there is no --keep-stacks on Windows. Leave it out.";
    return !IS_ANY(options->session.engine, "auto", "pause") ? "on Windows, --engine takes auto or pause."
                                                             : NULL;
}

static int record(const struct options *options, const char *path, bool prints_report) {
    struct error error;
    memory_on_exhaustion(let_program_finish);
    int status = session_start(&options->session, &session, &error);
    if (status)
        return fail_with(status, &error);
    print_how_to_end(options, path);
    session_run(&session);
    finish_recording(&session.recorder, session.start_ns, &options->paths,
                     (struct impatience){is_interrupted, &(unsigned){0}});
    bool is_written = session_close(&session, &error);
    bool runs_on = program_runs_on(&session.program);
    if (!runs_on)
        interrupts_release();
    if (!is_written)
        complain("%s", error.message);
    else if (prints_report)
        print_recorded_report(path, session.output.fd);
    else
        print_receipt(path, session.recorder.sample_count, 0);
    if (runs_on && isatty(STDERR_FILENO))
        complain("the recording is over, and the program runs on.");
    status = session_await_exit(&session);
    return is_written ? status : STATUS_OWN_FAILURE;
}

int record_program(struct options *options, const char *path, bool prints_report) {
    if (refusal(options)) {
        complain("%s", refusal(options));
        return STATUS_OWN_FAILURE;
    }
    options->session.output_path = path;
    options->session.words = options->operands;
    int status = record(options, path, prints_report);
    session_deinit(&session);
    return status;
}
