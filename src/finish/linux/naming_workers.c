/* Each module is named in a process of its own. */
#include "finish/naming_workers.h"

#include "base/file.h"
#include "base/host.h"
#include "base/progress.h"
#include "finish/linux/kernel_names.h"
#include "symbols/source_lines.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORKERS = 8, POLL_MS = 50 };

struct worker {
    struct naming_job *job; /* NULL while it is free */
    pid_t pid;
    int fd;
    struct buffer result;
};

static void name_module(struct naming_job *job) {
    if (job->request.module->kind == MODULE_KERNEL)
        name_kernel_addresses(job->request.module, &job->names);
    else
        name_addresses(&job->request, &job->names);
}

static _Noreturn void give_up(void) {
    _exit(1);
}

static _Noreturn void work(struct naming_job *job, int fd) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    memory_on_exhaustion(give_up);
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_NAMING_SECONDS, MAX_NAMING_SECONDS});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    name_module(job);
    add_source_lines(job->request.module, job->request.paths, &job->names);
    struct buffer encoded = {0};
    names_encode(&job->names, &encoded);
    _exit(!write_all(fd, buffer_span(&encoded)));
}

static void start(struct worker *worker, struct naming_job *job) {
    /* A script's names are in the capture, and it may have hundreds of files. */
    if (job->request.module->kind == MODULE_PYTHON) {
        name_module(job);
        add_source_lines(job->request.module, job->request.paths, &job->names);
        return;
    }
    int ends[2] = {-1, -1};
    *worker = (struct worker){job, pipe2(ends, O_CLOEXEC) ? -1 : fork()};
    if (!worker->pid)
        work(job, ends[1]);
    close_fd(&ends[1]);
    worker->fd = ends[0];
    if (worker->pid > 0)
        return;
    /* Out of processes. Our own readers are safe to run here. */
    close_fd(&worker->fd);
    worker->job = NULL;
    job->request.skips_dwarf = true;
    name_module(job);
}

static void end(struct worker *worker, bool is_hurried) {
    struct naming_job *job = worker->job;
    close_fd(&worker->fd);
    waitpid(worker->pid, NULL, 0);
    bool is_done = naming_job_conclude(job, buffer_span(&worker->result), is_hurried);
    buffer_deinit(&worker->result);
    worker->job = NULL;
    if (!is_done)
        start(worker, job);
}

static void collect(struct worker *workers, size_t count, bool is_hurried) {
    struct pollfd watched[MAX_WORKERS];
    for (size_t i = 0; i < count; i++) {
        watched[i] = (struct pollfd){workers[i].job ? workers[i].fd : -1, POLLIN};
        if (workers[i].job && is_hurried && !workers[i].job->request.skips_dwarf)
            kill(workers[i].pid, SIGKILL);
    }
    poll(watched, count, POLL_MS);
    /* A worker writes only when it has finished. */
    for (size_t i = 0; i < count; i++) {
        if (workers[i].job && watched[i].revents) {
            read_all(workers[i].fd, SIZE_MAX, &workers[i].result);
            end(&workers[i], is_hurried);
        }
    }
}

void naming_workers_run(struct naming_jobs *jobs, struct impatience impatience) {
    struct worker workers[MAX_WORKERS] = {0};
    size_t worker_count = LESSER(host_cpu_count(), MAX_WORKERS), started = 0;
    struct progress progress = progress_start();
    for (bool is_hurried = false;;) {
        const struct naming_job *running = NULL;
        for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
            while (!worker->job && started < jobs->count) {
                struct naming_job *job = &jobs->items[started++];
                job->request.skips_dwarf = is_hurried;
                start(worker, job);
            }
            running = running ? running : worker->job;
        }
        if (!running)
            break;
        progress_update(&progress, "reading names from %s (%zu of %zu modules)",
                        module_display_name(running->request.module), started, jobs->count);
        is_hurried = is_hurried || (impatience.has_run_out && impatience.has_run_out(impatience.context));
        collect(workers, worker_count, is_hurried);
    }
    progress_end(&progress);
}
