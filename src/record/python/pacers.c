#include "record/python/pacers.h"

#include "base/file.h"
#include "channel/channel.h"
#include "record/perf/events.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum { MOST_UNANSWERED = 1024, SMALLEST_QUEUE = 4096 };

static void close_pacer(struct pacers *pacers, struct pacer *pacer) {
    map_remove(&pacers->by_lane, pacer->lane);
    close_fd(&pacer->fd);
    free(pacer);
}

void pacers_deinit(struct pacers *pacers) {
    struct pacer *pacer;
    for (size_t position = 0; (pacer = map_next_pointer(&pacers->by_lane, &position));) {
        close_fd(&pacer->fd);
        free(pacer);
    }
    map_deinit(&pacers->by_lane);
    pacers->period_ns = 0;
}

/* -1, with errno. ESRCH means only that the thread has gone, or has called exec. */
static int open_pacer(uint64_t period_ns, const struct thread *thread) {
    const struct python_process *python = &thread->process->python;
    pid_t tid = (pid_t)thread->lane.tid;
    struct rlimit queue;
    if (!prlimit(tid, RLIMIT_SIGPENDING, NULL, &queue) && queue.rlim_cur < SMALLEST_QUEUE) {
        errno = EAGAIN;
        return -1;
    }
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_CPU_CLOCK,
                                         .sample_period = period_ns,
                                         .disabled = 1,
                                         .exclude_kernel = 1,
                                         .exclude_hv = 1,
                                         .remove_on_exec = 1};
    int fd = perf_event_open(&attributes, tid, -1);
    if (fd < 0)
        return -1;
    /* An exec from now on removes the event, and one before has taken the stamp away. */
    if (python_read_pointer(tid, python->stamp_address) != python->stamp ||
        fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) ||
        fcntl(fd, F_SETSIG, SAMPLING_SIGNAL) || fcntl(fd, F_SETFL, O_ASYNC)) {
        close_fd(&fd);
        errno = ESRCH;
    }
    return fd;
}

static void warn(struct pacers *pacers, const struct tasks *tasks, int cause) {
    if (!pacers->has_warned)
        capture_write_note(tasks->modules->writer, "rate",
                           "Python threads were sampled only at the kernel's tick. The full rate needs %s.",
                           cause == EINVAL   ? "Linux 5.13"
                           : cause == EAGAIN ? "a `ulimit -i` of 4096"
                           : cause == EMFILE ? "a higher `ulimit -n`"
                                             : "the right to open perf events on them");
    pacers->has_warned = true;
}

void pacers_on_sample(struct pacers *pacers, const struct tasks *tasks, const struct thread *thread,
                      uint64_t signals) {
    uint64_t stamp = thread->process->python.stamp;
    if (!pacers->period_ns || pacers->is_paused || !stamp)
        return;
    struct pacer *pacer = map_pointer(&pacers->by_lane, thread->lane.id);
    if (pacer && pacer->stamp != stamp) {
        close_pacer(pacers, pacer);
        pacer = NULL;
    }
    if (!pacer) {
        pacer = NEW(struct pacer);
        *pacer = (struct pacer){open_pacer(pacers->period_ns, thread), (pid_t)thread->lane.tid,
                                thread->lane.id, stamp, signals};
        if (pacer->fd < 0 && errno != ESRCH)
            warn(pacers, tasks, errno);
        map_put_pointer(&pacers->by_lane, pacer->lane, pacer);
    }
    uint64_t left = pacer->granted - signals;
    if (pacer->fd >= 0 && left <= MOST_UNANSWERED - MOST_UNANSWERED / 4 &&
        !ioctl(pacer->fd, PERF_EVENT_IOC_REFRESH, (int)(MOST_UNANSWERED - left)))
        pacer->granted = signals + MOST_UNANSWERED;
}

/* A pacer that has run out must not be enabled with no limit, so each is opened anew. */
void pacers_set_paused(struct pacers *pacers, bool is_paused) {
    uint64_t period_ns = pacers->period_ns;
    if (is_paused)
        pacers_deinit(pacers);
    pacers->period_ns = period_ns;
    pacers->is_paused = is_paused;
}

void pacers_tend(struct pacers *pacers, const struct tasks *tasks) {
    ARRAY(struct pacer *) ended = {0};
    struct pacer *pacer;
    for (size_t position = 0; (pacer = map_next_pointer(&pacers->by_lane, &position));) {
        const struct thread *thread = map_pointer(&tasks->threads, (uint64_t)pacer->tid);
        if (!thread || thread->has_ended || thread->lane.id != pacer->lane ||
            thread->process->python.stamp != pacer->stamp)
            ARRAY_PUSH(ended, pacer);
    }
    ARRAY_EACH (each, ended)
        close_pacer(pacers, *each);
    ARRAY_FREE(ended);
}
