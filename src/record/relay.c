#include "record/relay.h"

#include "base/file.h"
#include "record/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

bool relay_init(struct relay *relay, bool has_program, struct error *error) {
    *relay = (struct relay){.witness.fd = -1};
    static const int own_faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t relayed;
    sigfillset(&relayed);
    for (size_t i = 0; i < COUNT_OF(own_faults); i++)
        sigdelset(&relayed, own_faults[i]);
    sigprocmask(SIG_BLOCK, &relayed, &relay->inherited.mask);
    /* If SIGCHLD stayed ignored, the exit status would be thrown away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &relay->inherited.child_action);
    if (has_program)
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

static void take_news(struct relay *relay, const siginfo_t *news) {
    if (news->si_code != CLD_STOPPED && news->si_code != CLD_CONTINUED) {
        relay->held_tid = news->si_pid;
        relay->held_code = news->si_code == CLD_TRAPPED ? news->si_status : 0;
        if (relay->on_traced)
            relay->on_traced(relay->traced_context, relay->held_tid, relay->held_code);
        relay->held_code = 0;
        if (news->si_pid == relay->witness.pid)
            relay->witness.pid = 0;
    } else if (news->si_pid == relay->program) {
        relay->is_stopped = news->si_code == CLD_STOPPED;
        relay->new_stop_signal = relay->is_stopped ? news->si_status : 0;
    }
}

void relay_collect(struct relay *relay) {
    const int anything = WEXITED | WSTOPPED | WCONTINUED | WNOHANG | __WALL;
    while (relay->has_ended == relay->is_reaped) {
        siginfo_t news = {0};
        if (waitid(P_ALL, 0, &news, anything | WNOWAIT) || !news.si_pid)
            return;
        bool is_end = news.si_code == CLD_EXITED || news.si_code == CLD_KILLED || news.si_code == CLD_DUMPED;
        bool is_program = news.si_pid == relay->program && !relay->is_reaped;
        if (is_program && is_end)
            relay->has_ended = true;
        else if (!waitid(P_PID, (id_t)news.si_pid, &news, is_program ? anything & ~WEXITED : anything) &&
                 news.si_pid)
            take_news(relay, &news);
    }
}

void relay_reap(struct relay *relay) {
    if (!relay->has_ended || relay->is_reaped)
        return;
    wait4(relay->program, &relay->wait_status, 0, &relay->usage);
    relay->is_reaped = true;
    if (relay->on_traced)
        relay->on_traced(relay->traced_context, relay->program, 0);
    relay_collect(relay);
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

static bool is_termination(uint32_t number) {
    return number == SIGTERM || number == SIGHUP;
}

static bool is_interrupt(uint32_t number) {
    return number == SIGINT || number == SIGQUIT || is_termination(number);
}

void relay_handle(struct relay *relay) {
    struct signalfd_siginfo details;
    while (!relay->has_ended && read(relay->fd, &details, sizeof details) == sizeof details) {
        if (details.ssi_signo == SIGCONT)
            relay->new_stop_signal = 0;
        relay->was_terminated |= is_termination(details.ssi_signo);
        relay_collect(relay);
        if (is_control_request(&details))
            relay->request = (enum control_request)details.ssi_int;
        else if (!relay->program && is_interrupt(details.ssi_signo))
            relay->request = CONTROL_STOP;
        else if (relay->program && details.ssi_signo != SIGCHLD && !relay->has_ended)
            pass_on(relay, &details);
    }
    /* With no terminal, nobody waits for a stop that they did not ask of us, and the children still run. */
    int stop_signal = relay->new_stop_signal;
    relay->new_stop_signal = 0;
    if (stop_signal && relay->is_stopped && (relay->was_asked_to_stop || has_terminal()))
        stop_like_program(relay, stop_signal);
}

void relay_wait(struct relay *relay) {
    while (relay->program && !relay->has_ended) {
        poll(&(struct pollfd){.fd = relay->fd, .events = POLLIN}, 1, -1);
        relay_handle(relay);
    }
    relay_reap(relay);
}

void relay_only_wait(struct relay *relay) {
    relay->traced_context = NULL;
    if (relay->on_traced && relay->held_code)
        relay->on_traced(NULL, relay->held_tid, relay->held_code);
    relay_collect(relay); /* its signal may have been read already */
    relay_wait(relay);
}

bool relay_take_interrupt(struct relay *relay) {
    bool is_interrupted = false;
    struct signalfd_siginfo details;
    if (relay->program && !relay->has_ended)
        relay_handle(relay);
    else
        while (read(relay->fd, &details, sizeof details) == sizeof details) {
            is_interrupted |= is_interrupt(details.ssi_signo) && details.ssi_signo != SIGHUP;
            relay->was_terminated |= is_termination(details.ssi_signo);
        }
    return is_interrupted;
}

void relay_release_signals(struct relay *relay) {
    relay_take_interrupt(relay);
    sigset_t mask = relay->inherited.mask;
    /* A closed or full stderr must not replace the program's exit status with ours. */
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGXFSZ);
    sigaddset(&mask, SIGTTOU);
    sigaddset(&mask, CONTROL_SIGNAL);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}
