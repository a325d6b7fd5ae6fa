/* What every command that records checks and says first. */
#include "cli/recording.h"

#include "base/shell.h"
#include "base/text.h"
#include "channel/own_abi.h"
#include "cli/cli.h"

#include <unistd.h>

const char *unless_default(const char *path) {
    return strcmp(path, DEFAULT_CAPTURE) ? path : NULL;
}

void print_how_to_end(const struct options *options, const char *path) {
    AUTO_BUFFER file = {0};
    if (unless_default(path)) {
        buffer_byte(&file, ' ');
        shell_put_word(&file, path);
    }
    if (options->session.starts_paused && isatty(STDERR_FILENO))
        complain("paused. To record, type elsewhere: whyslow resume%s", buffer_text(&file));
    else if (options->target.app && !options->session.duration_ns && isatty(STDERR_FILENO))
        complain("recording %s until it ends, or until Ctrl-C.", options->target.app);
    else if (options->session.running && !options->session.duration_ns && isatty(STDERR_FILENO))
        complain("recording process %d until it ends, or until Ctrl-C.", (int)options->session.running);
}

/* The ranks of a job must not all write one file. */
static char *choose_path(const struct options *options, struct error *error) {
    struct launcher_place place = options->session.place;
    const char *pattern = options->output_path   ? options->output_path
                          : place.rank_count > 1 ? "profile.%r.whyslow"
                                                 : DEFAULT_CAPTURE;
    char *path = expand_output_pattern(
        pattern, place, (uint64_t)(options->session.running ? options->session.running : getpid()), error);
    /* A script may have put the rank into the name. */
    if (path && place.rank_count > 1 && place.rank == 1 && !strcmp(path, pattern) && !strchr(path, '1') &&
        !starts_with(path, "/dev/"))
        complain(
            "warning: if every rank is recorded to %s, only one capture will remain. Put %%r in the name.",
            path);
    return path;
}

char *prepare_recording(struct options *options, const char *command) {
    const char *app = options->target.app;
    if (app && (!options->target.is_android || options->operands[0] || options->session.running ||
                options->session.cpus)) {
        complain("--app goes with --adb, and takes the place of a program, -p and --cpus.");
        return NULL;
    }
    if (options->session.stage_functions.count && OWN_MACHINE != EM_X86_64) {
        complain("--stage works only on x86-64. Mark stages with whyslow.h.");
        return NULL;
    }
    if (options->operands[0] && options->session.running) {
        complain("give either -p PID or a program to run, not both.");
        return NULL;
    }
    if (options->session.cpus && options->session.running) {
        complain("--cpus is for a program that whyslow starts. A running process is left as it is.");
        return NULL;
    }
    if (options->session.starts_paused && options->session.delay_ns) {
        complain("give either --paused or --delay, not both.");
        return NULL;
    }
    if (!options->operands[0] && !options->session.running && !app) {
        complain("name the program to run, as in: whyslow %s./program", command);
        return NULL;
    }
    if (options->output_path && !strcmp(options->output_path, "-")) {
        complain("the standard output belongs to the program. With -o, name a file or a pipe.");
        return NULL;
    }
    options->session.place = options->session.running ? (struct launcher_place){0} : find_launcher_place();
    struct error error;
    char *path = choose_path(options, &error);
    if (!path)
        complain("%s", error.message);
    return path;
}

const char *option_beyond_boards(const struct options *options) {
    return options->session.stage_functions.count ? "--stage. Mark stages with whyslow.h."
           : options->session.gl.desk && options->target.is_android
               ? "--gl, --gl-frame or --gl-shader, which need glibc."
               : NULL;
}
