#include "record/witness.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/launch.h"
#include "record/procfs.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCH_INTERVAL_MS = 20, PATIENCE_MS = 500 };

struct question {
    int number, signal_number;
    pid_t watched;
};

static bool is_readable(int fd, int timeout_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

static bool takes_signal(int signal_number) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal_number);
    /* The kernel signals a group's members one by one. */
    struct timespec patience = ns_timespec(2 * MILLISECOND);
    return sigtimedwait(&wanted, NULL, &patience) > 0;
}

static _Noreturn void be_witness(int fd, pid_t recorder) {
    prctl(PR_SET_NAME, "signal-witness"); /* so that `pkill whyslow` reaches the recorder alone */
    launch_drop_inherited_descriptors();
    close(STDERR_FILENO);
    struct question question = {0};
    for (;;) {
        if (question.watched && !is_readable(fd, WATCH_INTERVAL_MS)) {
            if (procfs_state(question.watched) != 'T')
                kill(recorder, SIGCONT);
            continue;
        }
        if (recv(fd, &question, sizeof question, 0) != sizeof question)
            _exit(0);
        if (question.signal_number) {
            question.signal_number = takes_signal(question.signal_number);
            send(fd, &question, sizeof question, MSG_NOSIGNAL);
        }
    }
}

void witness_start(struct witness *witness) {
    int ends[2] = {-1, -1};
    pid_t recorder = getpid();
    *witness =
        (struct witness){.pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) ? -1 : fork()};
    if (!witness->pid) {
        close(ends[0]);
        be_witness(ends[1], recorder);
    }
    close_fd(&ends[1]);
    witness->fd = ends[0];
}

void witness_stop(struct witness *witness) {
    close_fd(&witness->fd);
    if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
        waitpid(witness->pid, NULL, 0);
    witness->pid = 0;
}

bool witness_also_got(struct witness *witness, int signal_number) {
    struct question question = {++witness->question_count, signal_number}, answer;
    if (send(witness->fd, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    while (is_readable(witness->fd, PATIENCE_MS) &&
           recv(witness->fd, &answer, sizeof answer, 0) == sizeof answer)
        if (answer.number == question.number)
            return answer.signal_number;
    return false;
}

void witness_watch_stopped(struct witness *witness, pid_t program) {
    send(witness->fd, &(struct question){.watched = program}, sizeof(struct question),
         MSG_NOSIGNAL | MSG_DONTWAIT);
}
