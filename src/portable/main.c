/* whyslow-record: records on a board, with nothing but libc. The capture is named where it is read. */
#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/recording.h"
#include "portable/tether.h"
#include "record/machine_facts.h"

#include <unistd.h>

static struct session session;

int print_help(const char *command) {
    static const char text[] =
        "Usage: whyslow-record [OPTION]... [--] PROGRAM [ARG]...\n"
        "       whyslow-record [OPTION]... -p PID\n"
        "       whyslow-record pause|resume|stop [FILE]\n\n"
        "It takes the options of `whyslow record`: -o, -F, -p, -e, --delay, --duration,\n"
        "--paused, --cpus, --engine, --no-agent and --keep-stacks. It lacks --stage.\n"
        "The timer engine, OpenCL, --gl, --gl-frame and --gl-shader need the\n"
        "libwhyslow-*.so of this build beside it, and a dynamically linked program.\n\n"
        "Read the capture elsewhere, with: whyslow report --symbols DIR FILE\n";
    (void)command;
    return print_result((struct span){(const uint8_t *)text, sizeof text - 1});
}

static bool has_all_it_needs(const struct options *options) {
    const char *lacking = option_beyond_boards(options);
    if (lacking)
        complain("whyslow-record cannot be used with %s", lacking);
    else if (options->paths.symbol_folders.count || options->paths.sysroot ||
             options->paths.source_folders.count)
        complain(
            "whyslow-record reads no names. Give --symbols, --sysroot and --source to `whyslow report`.");
    else if (options->target.name || options->target.app)
        complain("whyslow-record lacks --ssh, --adb and --app.");
    else
        return true;
    return false;
}

/* There is no interpreter for 32-bit ARM, and whyslow-record has no decoder for x86. */
static void note_blind_spots(void) {
    ARRAY_EACH (module, session.recorder.modules.all) {
        uint64_t arch = (*module)->record.arch;
        if (!(*module)->self_samples || !arch || arch == ARCH_AARCH64)
            continue;
        capture_write_note(
            &session.writer, "causes-unseen",
            "%s, so these causes cannot be seen, and their time counts as plain work: strided-access, "
            "irregular-access, memory-bandwidth, false-sharing, and most of spin-wait.",
            arch == ARCH_ARM ? "32-bit ARM code is not replayed"
                             : "whyslow-record does not replay x86 code, as whyslow itself does");
        return;
    }
}

static int record(struct options *options, const char *path) {
    struct error error;
    options->session.output_path = path;
    options->session.words = options->operands;
    options->session.is_abroad = true;
    options->session.ends_with_stderr = options->tether;
    int status = session_start(&options->session, &session, &error);
    if (status)
        return fail_with(status, &error);
    print_how_to_end(options, path);
    session_run(&session);
    note_blind_spots();
    struct machine_record machine = machine_facts(session.recorder.sample_count);
    capture_write(&session.writer, RECORD_MACHINE, &machine);
    bool is_written = session_close(&session, &error);
    if (options->tether)
        return tether_await_exit(&session, !is_written);
    if (is_written && isatty(STDERR_FILENO))
        complain("%s samples are in %s. On your desk: whyslow report --symbols DIR FILE",
                 grouped(session.recorder.sample_count).text, path);
    status = session_await_exit(&session);
    return is_written ? status : fail_with(STATUS_OWN_FAILURE, &error);
}

static int record_as_asked(struct options *options) {
    AUTO_FREE char *path = has_all_it_needs(options) ? prepare_recording(options, "record -- ") : NULL;
    if (!path)
        return STATUS_OWN_FAILURE;
    int status = record(options, path);
    session_deinit(&session);
    return status;
}

static int record_for_host(struct options *options) {
    AUTO_FREE char *path = tether_await_host(options->tether);
    if (options->session.gl.desk)
        tether_offer_desk(options->tether, options->session.gl.fd);
    int status = path ? record(options, path) : STATUS_OWN_FAILURE;
    if (path)
        session_deinit(&session);
    tether_remove(options->tether);
    return status;
}

int main(int count, char **words) {
    prepare_own_start(count, words);
    if (count > 1 && !strcmp(words[1], "--version"))
        return command_version(count, words);
    if (count > 1 && IS_ANY(words[1], "pause", "resume", "stop"))
        return command_control(count - 1, words + 1);
    if (count == 4 && !strcmp(words[1], "--tell"))
        return tether_tell(words[2], words[3]);
    if (count == 3 && IS_ANY(words[1], "--carry", "--wish"))
        return (strcmp(words[1], "--carry") ? tether_wish : tether_carry)(words[2]);
    bool names_command = count > 1 && !strcmp(words[1], "record");
    struct error error;
    AUTO_OPTIONS options;
    if (!options_parse(count - names_command, words + names_command,
                       OPTIONS_RECORD | OPTIONS_NAMES | OPTIONS_PORTABLE, &options, &error))
        return fail_with(STATUS_OWN_FAILURE, &error);
    if (options.wants_help)
        return print_help(NULL);
    return (options.tether ? record_for_host : record_as_asked)(&options);
}
