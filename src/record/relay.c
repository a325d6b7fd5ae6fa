#include "record/relay.h"

#include "base/file.h"
#include "record/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

bool relay_init(struct relay *relay, struct error *error) {
    *relay = (struct relay){0};
    static const int own_faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t relayed;
    sigfillset(&relayed);
    for (size_t i = 0; i < COUNT_OF(own_faults); i++)
        sigdelset(&relayed, own_faults[i]);
    sigprocmask(SIG_BLOCK, &relayed, &relay->inherited.mask);
    /* If SIGCHLD stayed ignored, the exit status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->inherited.child_action);
    witness_start(&relay->witness);
    relay->fd = signalfd(-1, &relayed, SFD_NONBLOCK | SFD_CLOEXEC);
    return relay->fd >= 0 || FAIL(error, "cannot watch for signals: %s. Check `ulimit -n`.", strerror(errno));
}

void relay_deinit(struct relay *relay) {
    witness_stop(&relay->witness);
    close_fd(&relay->fd);
}

static bool has_terminal(void) {
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return terminal >= 0;
}

static void stop_like_program(struct relay *relay, int signal_number) {
    sigset_t just_this;
    sigemptyset(&just_this);
    sigaddset(&just_this, signal_number);
    /* Without /proc the witness cannot see the program, and would wake us at once. */
    witness_watch_stopped(&relay->witness, procfs_is_ours() ? relay->program : 0);
    kill(getpid(), signal_number);
    sigprocmask(SIG_UNBLOCK, &just_this, NULL);
    sigprocmask(SIG_BLOCK, &just_this, NULL);
    witness_watch_stopped(&relay->witness, 0);
    relay->was_asked_to_stop = false;
}

/* Returns the signal that has just stopped the program, or 0. */
static int update_program_state(struct relay *relay) {
    int stop_signal = 0, status;
    while (!relay->has_ended &&
           wait4(relay->program, &status, WNOHANG | WUNTRACED | WCONTINUED, &relay->usage) > 0) {
        relay->is_stopped = WIFSTOPPED(status);
        relay->has_ended = WIFEXITED(status) || WIFSIGNALED(status);
        relay->wait_status = status;
        stop_signal = relay->is_stopped ? WSTOPSIG(status) : 0;
    }
    return stop_signal;
}

static void pass_on(struct relay *relay, const struct signalfd_siginfo *details) {
    int number = (int)details->ssi_signo;
    pid_t sender = details->ssi_code <= 0 ? (pid_t)details->ssi_pid : -1, program = relay->program;
    if (sender == getpid()) /* SIGPIPE or SIGXFSZ, from a write of ours that failed */
        return;
    if (number == SIGCONT) {
        if (relay->witness.pid > 0)
            kill(relay->witness.pid, SIGCONT);
        if (relay->is_stopped && sender != relay->witness.pid)
            kill(program, SIGCONT);
        return;
    }
    relay->was_asked_to_stop |= number == SIGTSTP;
    if (witness_also_got(&relay->witness, number)) {
        /* Run by itself, the program would lead this group, and could not have left it by making its own. */
        if (getpgid(program) == program && getpgrp() == getpid())
            killpg(program, number);
    } else if (sender == program) {
        if (getppid() > 1)
            kill(getppid(), number);
    } else if (details->ssi_code == SI_QUEUE) {
        sigqueue(program, number, (union sigval){.sival_int = details->ssi_int});
    } else {
        kill(program, number);
    }
}

void relay_handle(struct relay *relay) {
    int stop_signal = 0;
    struct signalfd_siginfo details;
    while (!relay->has_ended && read(relay->fd, &details, sizeof details) == sizeof details) {
        int just_stopped = update_program_state(relay);
        stop_signal = just_stopped ? just_stopped : stop_signal;
        if (details.ssi_signo == SIGCONT && !just_stopped)
            stop_signal = 0;
        if (details.ssi_signo != SIGCHLD && !relay->has_ended)
            pass_on(relay, &details);
    }
    /* With no terminal, nobody waits for a stop that they did not ask of us, and the children still run. */
    if (stop_signal && relay->is_stopped && (relay->was_asked_to_stop || has_terminal()))
        stop_like_program(relay, stop_signal);
}

void relay_wait(struct relay *relay) {
    while (relay->program && !relay->has_ended) {
        poll(&(struct pollfd){.fd = relay->fd, .events = POLLIN}, 1, -1);
        relay_handle(relay);
    }
}

bool relay_take_interrupt(struct relay *relay) {
    bool is_interrupted = false;
    struct signalfd_siginfo details;
    while (read(relay->fd, &details, sizeof details) == sizeof details)
        is_interrupted |=
            details.ssi_signo == SIGINT || details.ssi_signo == SIGTERM || details.ssi_signo == SIGQUIT;
    return is_interrupted;
}

void relay_release_signals(struct relay *relay) {
    relay_take_interrupt(relay);
    sigset_t mask = relay->inherited.mask;
    /* A closed or full stderr must not replace the program's exit status with ours. */
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    sigaddset(&mask, SIGTTOU);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}
