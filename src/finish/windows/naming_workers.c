/* Each module is named in a thread of its own, one at a time, since DbgHelp allows no more. A thread that
 * crashes ends alone. One that takes too long is left behind, and so has a copy of all that it writes to. */
#include "finish/naming_workers.h"

#include "base/clock.h"
#include "base/progress.h"
#include "base/windows/win32.h"
#include "symbols/source_lines.h"

enum { POLL_MS = 50, STACK_SIZE = 16 << 20, STACK_FOR_CRASH = 64 << 10 };

struct worker {
    struct naming_request request;
    struct module_names names;
    struct buffer encoded;
    bool is_whole;
};

static DWORD first_thread;

static LONG WINAPI on_crash(EXCEPTION_POINTERS *crash) {
    (void)crash;
    if (GetCurrentThreadId() != first_thread)
        ExitThread(1);
    return EXCEPTION_CONTINUE_SEARCH;
}

static DWORD WINAPI work(void *argument) {
    struct worker *worker = argument;
    SetThreadStackGuarantee(&(ULONG){STACK_FOR_CRASH});
    name_addresses(&worker->request, &worker->names);
    add_source_lines(worker->request.module, worker->request.paths, &worker->names);
    names_encode(&worker->names, &worker->encoded);
    module_names_deinit(&worker->names);
    worker->is_whole = true;
    return 0;
}

static struct worker *worker_for(const struct naming_job *job) {
    struct worker *worker = NEW(struct worker);
    *worker = (struct worker){job->request, {job->names.module}};
    worker->names.problem =
        strings_intern(&worker->names.strings, names_text(&job->names, job->names.problem));
    ARRAY_EACH (named, job->names.addresses)
        ARRAY_PUSH(worker->names.addresses, *named);
    return worker;
}

struct course {
    struct impatience impatience;
    struct progress progress;
    size_t started, count;
    bool is_hurried;
};

static bool await_worker(struct course *course, const struct naming_job *job, HANDLE thread) {
    uint64_t deadline_ns = now_ns() + MAX_NAMING_SECONDS * SECOND;
    while (WaitForSingleObject(thread, POLL_MS) == WAIT_TIMEOUT) {
        progress_update(&course->progress, "reading names from %s (%zu of %zu modules)",
                        module_display_name(job->request.module), course->started, course->count);
        course->is_hurried =
            course->is_hurried ||
            (course->impatience.has_run_out && course->impatience.has_run_out(course->impatience.context));
        if (now_ns() > deadline_ns || (course->is_hurried && !job->request.skips_dwarf)) {
            SetThreadPriority(thread, THREAD_PRIORITY_IDLE);
            return false;
        }
    }
    return true;
}

static bool try_job(struct course *course, struct naming_job *job) {
    struct worker *worker = worker_for(job);
    AUTO_HANDLE thread =
        CreateThread(NULL, STACK_SIZE, work, worker, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    bool is_whole = thread && await_worker(course, job, thread) && worker->is_whole;
    bool is_done = naming_job_conclude(job, is_whole ? buffer_span(&worker->encoded) : (struct span){0},
                                       course->is_hurried);
    if (is_whole) {
        buffer_deinit(&worker->encoded);
        free(worker);
    }
    return is_done;
}

void naming_workers_run(struct naming_jobs *jobs, struct impatience impatience) {
    struct course course = {impatience, progress_start(), .count = jobs->count};
    first_thread = GetCurrentThreadId();
    SetUnhandledExceptionFilter(on_crash);
    ARRAY_EACH (job, *jobs) {
        course.started++;
        job->request.skips_dwarf = course.is_hurried;
        while (!try_job(&course, job))
            continue;
    }
    progress_end(&course.progress);
}
