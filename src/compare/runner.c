#include "compare/runner.h"

#include "base/file.h"
#include "base/output_file.h"
#include "base/shell.h"
#include "capture/capture.h"
#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT = 16 << 10, MOST_PATIENT = 2 };

static const int watched_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupts, signal_to_pass_on;

static void on_signal(int number, siginfo_t *details, void *context) {
    (void)context;
    if (number == SIGCHLD)
        return;
    interrupts++;
    /* What the terminal sends reaches the program by itself. */
    signal_to_pass_on = details->si_code == SI_KERNEL && number == SIGINT ? 0 : number;
}

bool runner_was_interrupted(void) {
    return interrupts;
}

bool runner_init(const struct trial_options *options, struct runner *runner, struct error *error) {
    if (options->keep_folder && mkdir(options->keep_folder, 0777) && errno != EEXIST)
        return FAIL(error, "--keep %s: %s.", options->keep_folder, strerror(errno));
    const char *base = getenv("TMPDIR");
    base = base && *base ? base : "/tmp";
    AUTO_FREE char *folder = format_text("%s/whyslow-XXXXXX", base);
    if (!mkdtemp(folder))
        return FAIL(error, "cannot make a folder for captures in %s: %s. Set TMPDIR to another.", base,
                    strerror(errno));
    *runner = (struct runner){options, copy_text(folder), format_text("%s/run.whyslow", folder)};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        int number = watched_signals[i];
        sigaddset(&blocked, number);
        sigaction(number, NULL, &runner->earlier_actions[i]);
        if (number == SIGCHLD || runner->earlier_actions[i].sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
    }
    sigprocmask(SIG_BLOCK, &blocked, &runner->earlier_mask);
    return true;
}

static void restore_actions(const struct runner *runner) {
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++)
        sigaction(watched_signals[i], &runner->earlier_actions[i], NULL);
}

void runner_deinit(struct runner *runner) {
    unlink(runner->capture_path);
    rmdir(runner->folder);
    free(runner->capture_path);
    free(runner->folder);
    sigprocmask(SIG_SETMASK, &runner->earlier_mask, NULL);
    restore_actions(runner);
}

static _Noreturn void become_recorder(const struct runner *runner, const struct contender *contender,
                                      int error_fd) {
    ARRAY(const char *) words = {0};
    ARRAY_PUSH(words, "whyslow");
    ARRAY_PUSH(words, "record");
    struct buffer output = {0};
    buffer_append(&output, "--output=");
    for (const char *at = runner->capture_path; *at; at++)
        buffer_format(&output, *at == '%' ? "%c%%" : "%c", *at);
    ARRAY_PUSH(words, buffer_text(&output));
    if (contender->cpus)
        ARRAY_PUSH(words, format_text("--cpus=%zu", contender->cpus));
    ARRAY_EACH (word, runner->options->recorder_words)
        ARRAY_PUSH(words, *word);
    ARRAY_PUSH(words, "--");
    ARRAY_EACH (word, contender->words)
        ARRAY_PUSH(words, *word);
    ARRAY_PUSH(words, NULL);
    ARRAY_EACH (assignment, contender->assignments)
        putenv(*assignment);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(error_fd, STDERR_FILENO);
    restore_actions(runner);
    sigprocmask(SIG_SETMASK, &runner->earlier_mask, NULL);
    execv("/proc/self/exe", (char **)words.items);
    execvp(program_invocation_name, (char **)words.items);
    dprintf(STDERR_FILENO, "whyslow: cannot start itself again: %s.\n", strerror(errno));
    _exit(STATUS_OWN_FAILURE);
}

/* Takes what is there. False once there will be no more. */
static bool take_output(int fd, struct buffer *output) {
    uint8_t piece[64 << 10];
    ssize_t size = read(fd, piece, sizeof piece);
    if (size > 0)
        buffer_bytes(output, piece, (size_t)size);
    if (output->count > KEPT_OUTPUT) {
        memmove(output->items, output->items + output->count - KEPT_OUTPUT, KEPT_OUTPUT);
        output->count = KEPT_OUTPUT;
    }
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* Gives its exit status. A child that it leaves behind may keep the pipe open, so the pipe's end is not its.
 */
static int await_recorder(const struct runner *runner, pid_t recorder, int fd, struct buffer *output) {
    sigset_t open_mask = runner->earlier_mask;
    sigdelset(&open_mask, SIGCHLD);
    struct pollfd watched = {fd, POLLIN};
    int status = 0;
    while (!waitpid(recorder, &status, WNOHANG)) {
        if (ppoll(&watched, 1, NULL, &open_mask) > 0 && !take_output(fd, output))
            watched.fd = -1;
        /* A flood of output must not keep signals out. */
        ppoll(NULL, 0, &(struct timespec){0}, &open_mask);
        if (signal_to_pass_on)
            kill(recorder, signal_to_pass_on);
        signal_to_pass_on = 0;
        if (interrupts > MOST_PATIENT)
            kill(recorder, SIGKILL);
    }
    take_output(fd, output);
    ppoll(NULL, 0, &(struct timespec){0}, &open_mask);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static bool keep_capture(const struct runner *runner, const struct contender *contender,
                         struct error *error) {
    AUTO_BUFFER name = {0};
    for (const char *at = contender->label; *at; at++)
        buffer_format(&name, *at == '/' || *at == '%' ? "%%%02X" : "%c", *at);
    AUTO_FREE char *path = format_text("%s/%s.whyslow", runner->options->keep_folder, buffer_text(&name));
    AUTO_CLOSE int fd = open_regular(runner->capture_path);
    struct span contents = map_file(fd);
    struct output_file output;
    bool is_kept = output_file_open(path, &output, error);
    if (is_kept && !(is_kept = write_all(output.fd, contents)))
        output_file_explain(path, errno, error);
    is_kept = is_kept && output_file_commit(&output, error);
    output_file_close(&output);
    unmap_file(&contents);
    return is_kept;
}

static bool read_capture(const struct runner *runner, struct series *series, struct error *error) {
    struct capture capture;
    if (!capture_load(runner->capture_path, CAPTURE_USUAL, &capture, error))
        return false;
    bool is_added = series_add(series, &capture, &(struct search_paths){0}, error) ||
                    FAIL(error, "a run's capture %s", error->message);
    capture_deinit(&capture);
    return is_added;
}

static bool explain_failure(const struct contender *contender, int status, bool has_run,
                            struct error *error) {
    AUTO_BUFFER command = {0};
    ARRAY_EACH (word, contender->words) {
        buffer_append(&command, command.count ? " " : "");
        shell_put_word(&command, *word);
    }
    if (!has_run)
        return FAIL(error, "%.100s: could not record %.600s", contender->label, buffer_text(&command));
    return FAIL(error, "%.100s: %.600s failed, with exit status %d.%s", contender->label,
                buffer_text(&command), status,
                status < STATUS_OWN_FAILURE ? " If that is as it should be, add --ignore-failure." : "");
}

bool runner_record(struct runner *runner, const struct contender *contender, struct series *series,
                   struct buffer *error_output, struct error *error) {
    int ends[2] = {-1, -1};
    unlink(runner->capture_path);
    error_output->count = 0;
    pid_t recorder = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!recorder)
        become_recorder(runner, contender, ends[1]);
    int cause = errno;
    AUTO_CLOSE int fd = ends[0];
    close_fd(&ends[1]);
    if (recorder < 0)
        return FAIL(error, "cannot start a process: %s. Check `ulimit -u` and `ulimit -n`.", strerror(cause));
    fcntl(fd, F_SETFL, O_NONBLOCK);
    int status = await_recorder(runner, recorder, fd, error_output);
    bool has_run = !access(runner->capture_path, F_OK);
    if (interrupts)
        return false;
    if (!has_run || (status && !(runner->options->ignores_failure && status < STATUS_OWN_FAILURE)))
        return explain_failure(contender, status, has_run, error);
    error_output->count = 0;
    return read_capture(runner, series, error) &&
           (!runner->options->keep_folder || keep_capture(runner, contender, error));
}
