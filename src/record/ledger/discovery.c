#include "record/ledger/discovery.h"

#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

enum { RESTS_PER_COST = 60 };

struct search {
    struct recorder *recorder;
    const struct discovery *discovery;
    bool were_there_before;
    ARRAY(pid_t) processes;
    size_t found_count;
};

static void add_children(struct search *search, pid_t pid, pid_t tid) {
    AUTO_FREE char *children = read_system_text("/proc/%d/task/%d/children", pid, tid);
    pid_t child;
    for (char *rest = children; rest && (child = (pid_t)strtol(rest, &rest, 10));)
        if (!map_pointer(&search->recorder->tasks.processes, (uint64_t)child) &&
            child != search->discovery->own_helper && child != getpid())
            ARRAY_PUSH(search->processes, child);
}

/* /proc gives it only to a hundredth of a second, but it was after the search before. */
static uint64_t start_of(const struct search *search, const struct task_status *status) {
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t start_ns = elapsed_ns(
        elapsed_ns(status->start_ticks * tick_ns + tick_ns / 2, clock_ns(CLOCK_BOOTTIME)), now_ns());
    return GREATER(start_ns,
                   GREATER(search->discovery->searched_at_ns, search->recorder->clock.resumed_at_ns));
}

static struct thread *add_thread(struct search *search, pid_t pid, pid_t tid) {
    struct task_status status;
    if (!procfs_status(pid, tid, &status) || status.is_exiting)
        return NULL;
    struct tasks *tasks = &search->recorder->tasks;
    /* When another thread calls exec, the first one ends and the caller lives on under its id. */
    bool takes_over = map_pointer(&tasks->threads, (uint64_t)tid);
    map_remove(&tasks->threads, (uint64_t)tid);
    struct thread *thread = tasks_thread(
        tasks, takes_over || search->were_there_before ? now_ns() : start_of(search, &status), pid, tid);
    tasks_on_rename(tasks, thread, status.name);
    thread->watch.was_there_before |= search->were_there_before || takes_over;
    thread->may_have_spawned = true;
    search->found_count++;
    return thread;
}

static void search_process(struct search *search, pid_t pid) {
    AUTO_FREE char *path = format_text("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct thread *thread = map_pointer(&search->recorder->tasks.threads, (uint64_t)tid);
        if (tid && (!thread || (thread->has_ended && tid == pid && !search->recorder->tasks.has_task_events)))
            thread = add_thread(search, pid, tid);
        if (thread && !thread->has_ended && (thread->may_have_spawned || !thread->watch.is_idle)) {
            thread->may_have_spawned = false;
            add_children(search, pid, tid);
        }
    }
    if (folder)
        closedir(folder);
}

size_t discover_tasks(struct recorder *recorder, const struct discovery *discovery, bool were_there_before) {
    if (!procfs_is_ours())
        return 0;
    struct search search = {recorder, discovery, were_there_before};
    struct process *process;
    for (size_t position = 0; (process = map_next_pointer(&recorder->tasks.processes, &position));)
        if (process->living_count || process->pid == recorder->tasks.first_pid)
            ARRAY_PUSH(search.processes, process->pid);
    if (discovery->includes_orphans)
        add_children(&search, getpid(), getpid());
    for (size_t i = 0; i < search.processes.count; i++)
        search_process(&search, search.processes.items[i]);
    ARRAY_FREE(search.processes);
    return search.found_count;
}

/* /proc/loadavg ends with the id that was given out last. */
static uint64_t last_pid(struct discovery *discovery) {
    if (!discovery->last_pid_fd)
        discovery->last_pid_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC) + 1;
    char text[128] = "";
    const char *last =
        pread(discovery->last_pid_fd - 1, text, sizeof text - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? strtoull(last, NULL, 10) : 0;
}

void discovery_poll(struct recorder *recorder, struct discovery *discovery) {
    uint64_t now = now_ns(), rested_ns = now - discovery->searched_at_ns, cost_ns = discovery->cost_ns;
    if (rested_ns < GREATER(RESTS_PER_COST * cost_ns, MILLISECOND))
        return;
    /* Some containers fake that file, and an id is given out a moment before its task can be seen. */
    uint64_t pid = last_pid(discovery);
    /* A main thread that seems to end may have been replaced by an exec. */
    bool is_new = pid != discovery->last_pid || recorder->tasks.exited.count > discovery->exited_count;
    discovery->exited_count = recorder->tasks.exited.count;
    if (!is_new && !discovery->searches_again &&
        rested_ns < GREATER((uint64_t)10 * RESTS_PER_COST * cost_ns, 50 * MILLISECOND))
        return;
    discovery->last_pid = pid;
    discovery->searches_again = is_new;
    uint64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    discover_tasks(recorder, discovery, false);
    discovery->searched_at_ns = now_ns();
    discovery->cost_ns =
        LESSER(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns, 2 * cost_ns + 100 * MICROSECOND);
}

void discovery_deinit(struct discovery *discovery) {
    if (discovery->last_pid_fd)
        close(discovery->last_pid_fd - 1);
}
