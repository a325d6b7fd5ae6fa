#include "compare/recorder_process.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static const int watched_signals[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupts, signal_to_pass_on;
static sigset_t earlier_mask;
static struct sigaction earlier_actions[COUNT_OF(watched_signals)];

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

void watch_interrupts(void) {
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        int number = watched_signals[i];
        sigaddset(&blocked, number);
        sigaction(number, NULL, &earlier_actions[i]);
        if (number == SIGCHLD || earlier_actions[i].sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
    }
    sigprocmask(SIG_BLOCK, &blocked, &earlier_mask);
}

static void restore_actions(void) {
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++)
        sigaction(watched_signals[i], &earlier_actions[i], NULL);
}

void stop_watching_interrupts(void) {
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
    restore_actions();
}

static _Noreturn void become_recorder(const struct words *options, const struct contender *contender,
                                      int error_fd) {
    ARRAY(const char *) words = {0};
    ARRAY_PUSH(words, "whyslow");
    ARRAY_PUSH(words, "record");
    ARRAY_EACH (word, *options)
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
    restore_actions();
    sigprocmask(SIG_SETMASK, &earlier_mask, NULL);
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
        keep_end_of_output(output, piece, (size_t)size);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

/* Gives its exit status. A child that it leaves behind may keep the pipe open, so the pipe's end is not its.
 */
static int await_recorder(pid_t recorder, int fd, struct buffer *output) {
    sigset_t open_mask = earlier_mask;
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

long long run_recorder(const struct words *options, const struct contender *contender,
                       struct buffer *error_output, struct error *error) {
    int ends[2] = {-1, -1};
    pid_t recorder = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (!recorder)
        become_recorder(options, contender, ends[1]);
    int cause = errno;
    AUTO_CLOSE int fd = ends[0];
    close_fd(&ends[1]);
    if (recorder < 0) {
        error_format(error, "cannot start a process: %s. Check `ulimit -u` and `ulimit -n`.",
                     strerror(cause));
        return -1;
    }
    fcntl(fd, F_SETFL, O_NONBLOCK);
    return await_recorder(recorder, fd, error_output);
}
