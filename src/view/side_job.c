#include "view/side_job.h"

#include "base/clock.h"
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1024 };

/* A copy of a connection would keep it open after the server has closed it. */
static void close_sockets(void) {
    for (int fd = STDERR_FILENO + 1; fd < MOST_DESCRIPTORS; fd++)
        if (!getsockopt(fd, SOL_SOCKET, SO_TYPE, &(int){0}, &(socklen_t){sizeof(int)}))
            close(fd);
}

bool side_job_start(struct side_job *job, side_work *work, void *context) {
    int fd = memfd_create("result", MFD_CLOEXEC);
    pid_t pid = fd < 0 ? -1 : fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close_sockets();
        struct buffer result = {0};
        bool is_done = work(context, &result);
        _exit(!(write_all(fd, buffer_span(&result)) && is_done));
    }
    if (pid < 0)
        close_fd(&fd);
    *job = (struct side_job){GREATER(pid, 0), fd, now_ns()};
    return pid > 0;
}

enum side_outcome side_job_collect(struct side_job *job, struct buffer *result) {
    int status = 1;
    if (!waitpid(job->pid, &status, WNOHANG))
        return SIDE_PENDING;
    bool is_read = !lseek(job->result_fd, 0, SEEK_SET) && read_all(job->result_fd, SIZE_MAX, result);
    close_fd(&job->result_fd);
    job->pid = 0;
    return is_read && !status ? SIDE_DONE : SIDE_FAILED;
}

void side_job_cancel(struct side_job *job) {
    if (!job->pid)
        return;
    kill(job->pid, SIGKILL);
    waitpid(job->pid, NULL, 0);
    close_fd(&job->result_fd);
    job->pid = 0;
}
