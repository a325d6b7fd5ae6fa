#include "finish/naming.h"

#include "base/file.h"
#include "base/progress.h"
#include "finish/kernel_names.h"
#include "symbols/remedy.h"
#include "symbols/source_lines.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORKERS = 8, MAX_CPU_SECONDS = 120, POLL_MS = 50 };

struct worker {
    struct naming_job *job; /* NULL while it is free */
    pid_t pid;
    int fd;
    struct buffer result;
};

void naming_job_add_frame(struct naming_job *job, struct frame frame) {
    ARRAY_PUSH(job->names.addresses, (struct named_address){frame_running_address(&frame)});
}

static uint64_t count_hits(const struct map *hits) {
    uint64_t count = 0;
    for (size_t i = 0; i < hits->capacity; i++)
        count += hits->slots[i].value;
    return count;
}

void naming_jobs_share_listings(struct naming_jobs *jobs) {
    enum { LEAST_BYTES = 24 << 10, BYTES_PER_HIT = 2, MOST_BYTES = 256 << 10, LEAST_SHARE = 300 };
    uint64_t all = 1;
    ARRAY_EACH (job, *jobs)
        all += count_hits(&job->hits);
    uint64_t bytes = LESSER(LEAST_BYTES + BYTES_PER_HIT * all, MOST_BYTES);
    ARRAY_EACH (job, *jobs)
        job->request.study = (struct study_request){NULL, GREATER(all / LEAST_SHARE, 2),
                                                    (size_t)(bytes * count_hits(&job->hits) / all)};
}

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
    setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, MAX_CPU_SECONDS});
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

static void note_failure(struct naming_job *job, const char *what) {
    AUTO_FREE char *problem =
        format_text("The %s of %s could not be read: damaged, or too large for the memory or for %d s.", what,
                    job->request.module->path, MAX_CPU_SECONDS);
    job->names.problem = strings_intern(&job->names.strings, problem);
}

/* Takes the result, or tries again without DWARF. */
static void end(struct worker *worker, bool is_hurried) {
    struct naming_job *job = worker->job;
    close_fd(&worker->fd);
    waitpid(worker->pid, NULL, 0);
    struct module_names result;
    bool is_whole = names_decode(buffer_span(&worker->result), &result);
    buffer_deinit(&worker->result);
    worker->job = NULL;
    if (is_whole) {
        module_names_deinit(&job->names);
        job->names = result;
    } else if (job->request.skips_dwarf) {
        job->names.addresses.count = 0;
        note_failure(job, "symbols");
    } else {
        job->request.skips_dwarf = true;
        if (!is_hurried)
            note_failure(job, "debug info");
        start(worker, job);
    }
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

static void recommend(struct naming_jobs *jobs) {
    uint64_t all_samples = 0;
    ARRAY_EACH (job, *jobs)
        all_samples += job->self_samples;
    ARRAY(struct remedy_request) requests = {0};
    ARRAY_EACH (job, *jobs)
        ARRAY_PUSH(requests,
                   (struct remedy_request){job->request.module, &job->names,
                                           all_samples >= 20 && job->self_samples * 200 >= all_samples});
    add_remedies(requests.items, requests.count);
    ARRAY_FREE(requests);
}

void naming_jobs_run(struct naming_jobs *jobs, struct impatience impatience) {
    struct worker workers[MAX_WORKERS] = {0};
    long cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    size_t worker_count = (size_t)LESSER(GREATER(cpu_count, 1), MAX_WORKERS), started = 0;
    struct progress progress = progress_start();
    for (bool is_hurried = false;;) {
        const struct naming_job *running = NULL;
        for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
            while (!worker->job && started < jobs->count) {
                struct naming_job *job = &jobs->items[started++];
                job->names.module = (uint32_t)job->request.module->id;
                job->request.skips_dwarf = is_hurried;
                job->request.study.hits = &job->hits;
                names_sort_addresses(&job->names);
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
    recommend(jobs);
}

void naming_jobs_deinit(struct naming_jobs *jobs) {
    ARRAY_EACH (job, *jobs) {
        module_names_deinit(&job->names);
        map_deinit(&job->hits);
    }
    ARRAY_FREE(*jobs);
}
