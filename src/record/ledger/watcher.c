#include "record/ledger/watcher.h"

#include "base/file.h"
#include "base/random.h"
#include "record/ledger/wait_kind.h"
#include "record/live_stack.h"
#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define USUAL_INTERVAL (2 * MILLISECOND)
#define LONGEST_WHILE_RUNNING (16 * MILLISECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)
#define LATE (150 * MICROSECOND)
#define MOST_POSTPONEMENTS 2
#define MOST_SPOILED_LOOKS 4
#define IDLE_AFTER (32 * MILLISECOND)
#define SNAPSHOT_INTERVAL (100 * MILLISECOND)
#define IDLE_SNAPSHOT_INTERVAL (500 * MILLISECOND)
/* Shares of one core. */
#define BUSY_BUDGET 0.015
#define IDLE_BUDGET 0.006

void watcher_init(struct watcher *watcher) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    *watcher = (struct watcher){.spare_fds = LESSER(files.rlim_cur / 4, 40000),
                                .look_cost_ns = 10000,
                                .idle_look_cost_ns = 3000,
                                .random_state = now_ns()};
}

void watcher_deinit(struct watcher *watcher) {
    ARRAY_FREE(watcher->threads);
}

void watcher_add(struct watcher *watcher, struct thread *thread) {
    uint64_t now = now_ns(), due_ns = now + random_below(&watcher->random_state, USUAL_INTERVAL);
    thread->watch.account =
        (struct account){thread->lane.id, thread->lane.start_ns, .looked_at_ns = thread->lane.start_ns};
    thread->watch.changed_at_ns = now;
    ARRAY_PUSH(watcher->threads, (struct watched){due_ns, thread});
    thread->watch.position = watcher->threads.count;
    watcher->next_ns = LESSER(watcher->next_ns, due_ns);
}

static void close_kept(struct watcher *watcher, int *kept) {
    if (*kept && !close(*kept - 1))
        watcher->spare_fds++;
    *kept = 0;
}

void watcher_reopen(struct watcher *watcher, struct thread *thread) {
    close_kept(watcher, &thread->watch.counts_fd);
    close_kept(watcher, &thread->watch.call_fd);
}

void watcher_remove(struct watcher *watcher, struct thread *thread) {
    struct watch *watch = &thread->watch;
    if (!watch->position)
        return;
    struct watched *place = &watcher->threads.items[watch->position - 1];
    *place = watcher->threads.items[--watcher->threads.count];
    place->thread->watch.position = watch->position;
    watch->position = 0;
    watcher->idle_count -= watch->is_idle;
    watcher_reopen(watcher, thread);
}

void watcher_close(struct thread *thread, struct capture_writer *writer) {
    struct watch *watch = &thread->watch;
    struct scheduler_counts counts = watch->account.counts;
    if (watch->was_there_before)
        return;
    thread->end.is_estimated =
        !watch->has_final_counts && !watch->has_said_goodbye && !thread->end.cpu_ns && !watch->is_idle;
    /* perf's count goes on to the very end, but includes what the host has stolen. */
    if (!watch->has_final_counts && !thread->end.cpu_ns)
        counts.cpu_ns += watch->sampled_ns;
    else if (!watch->has_final_counts)
        counts.cpu_ns += elapsed_ns(counts.cpu_ns - watch->account.unrecorded.cpu_ns, thread->end.cpu_ns);
    account_close(&watch->account, writer, thread->end.time_ns, counts, watch->has_final_counts);
}

/* `kept` may be NULL. False, with errno, if the thread is gone or may not be read. */
static bool read_entry(struct watcher *watcher, const struct thread *thread, const char *name, int *kept,
                       char *text, size_t size) {
    int fd = kept ? *kept - 1 : -1;
    if (fd < 0) {
        char path[80];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread->process->pid, (pid_t)thread->lane.tid,
                 name);
        fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return false;
        if (kept && watcher->spare_fds) {
            watcher->spare_fds--;
            *kept = fd + 1;
        }
    }
    ssize_t got = pread(fd, text, size - 1, 0);
    text[GREATER(got, 0)] = 0;
    if (!kept || !*kept)
        close(fd);
    return got > 0;
}

bool watch_read_counts(struct watcher *watcher, struct thread *thread, struct scheduler_counts *counts) {
    char text[80], *rest = text;
    if (!read_entry(watcher, thread, "schedstat", &thread->watch.counts_fd, text, sizeof text))
        return false;
    counts->cpu_ns = strtoull(rest, &rest, 10);
    counts->runnable_ns = strtoull(rest, &rest, 10);
    counts->timeslices = strtoull(rest, &rest, 10);
    return true;
}

bool watch_is_running(struct watcher *watcher, struct thread *thread) {
    char text[256];
    return read_entry(watcher, thread, "syscall", &thread->watch.call_fd, text, sizeof text) && *text == 'r';
}

static void read_name_and_ticks(struct tasks *tasks, struct thread *thread) {
    struct watch *watch = &thread->watch;
    struct task_status status;
    char text[1024];
    if (!read_entry(&tasks->watcher, thread, "stat", NULL, text, sizeof text) ||
        !procfs_parse_status(text, &status))
        return;
    if (watch->was_there_before) {
        watch->ticks_before[0] = status.user_ticks - watch->account.user_ticks;
        watch->ticks_before[1] = status.kernel_ticks - watch->account.kernel_ticks;
    }
    watch->account.user_ticks = elapsed_ns(watch->ticks_before[0], status.user_ticks);
    watch->account.kernel_ticks = elapsed_ns(watch->ticks_before[1], status.kernel_ticks);
    if (!tasks->has_task_events)
        tasks_on_rename(tasks, thread, status.name);
}

void watcher_read_last_counts(struct tasks *tasks, struct thread *thread) {
    struct watch *watch = &thread->watch;
    struct scheduler_counts counts;
    if (!watch->position || watch->was_there_before || !procfs_is_ours() ||
        !watch_read_counts(&tasks->watcher, thread, &counts) || counts.cpu_ns < watch->account.counts.cpu_ns)
        return;
    watch->account.counts = counts;
    watch->has_final_counts = true;
    if (!tasks->has_task_events)
        read_name_and_ticks(tasks, thread);
}

/* A thread that has not once given up its CPU was never blocked, whatever is missing from its counts. */
static void find_stolen_time(struct watcher *watcher, struct thread *thread) {
    static const char field[] = "\nvoluntary_ctxt_switches:";
    struct watch *watch = &thread->watch;
    char text[4096];
    const char *at =
        !watch->account.is_blocked && read_entry(watcher, thread, "status", NULL, text, sizeof text)
            ? strstr(text, field)
            : NULL;
    uint64_t switches = at ? strtoull(at + strlen(field), NULL, 10) : 0;
    bool is_first = !watch->snapshot_at_ns && !watch->account.unrecorded.cpu_ns;
    if (at && (watch->was_running_at_snapshot || is_first) && switches == watch->voluntary_switches)
        watch->account.held_ns += account_blocked_ns(&watch->account) - watch->blocked_at_snapshot_ns;
    watch->was_running_at_snapshot = at;
    watch->voluntary_switches = switches;
    watch->blocked_at_snapshot_ns = account_blocked_ns(&watch->account);
}

static void take_snapshot(struct recorder *recorder, struct thread *thread, uint64_t now) {
    struct watch *watch = &thread->watch;
    if (watch->changed_at_ns > watch->snapshot_at_ns || !watch->account.is_blocked) {
        read_name_and_ticks(&recorder->tasks, thread);
        find_stolen_time(&recorder->tasks.watcher, thread);
    }
    watch->snapshot_at_ns = now;
    account_write(&watch->account, recorder->writer);
}

static struct sample sample_wait(struct recorder *recorder, struct thread *thread,
                                 const struct blocked_call *call) {
    struct process *process = thread->process;
    struct live_stack live = live_stack_of((pid_t)thread->lane.tid);
    struct unwind_start start = {.arch = process_arch(&recorder->tasks, process), .stack = &live.memory};
    live.memory.refill(&live.memory, call->stack_pointer);
    register_set(&start.registers, start.arch->stack_pointer, call->stack_pointer);
    register_set(&start.registers, start.arch->program_counter, call->program_counter);
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        register_set(&start.registers, start.arch->system_call_arguments[i], call->arguments[i]);
    recorder_unwind(recorder, process, start);

    struct sample sample = {.stack = intern_stack(&recorder->stacks, &recorder->unwound, &thread->memo),
                            .state = (uint8_t)wait_kind(&recorder->tasks, thread, start.arch, call),
                            .end = (uint8_t)recorder->unwound.end,
                            .repairs = (uint8_t)recorder->unwound.repairs};
    if (call->number >= 0)
        sample.stack = intern_call(&recorder->stacks, sample.stack,
                                   system_call_frame(&recorder->kernel_frames, start.arch, call->number));
    return sample;
}

/* For waits that always end before their stack has been read. The innermost frame came with the call. */
static struct sample without_callers(struct recorder *recorder, struct sample wait,
                                     const struct blocked_call *call, struct thread *thread) {
    wait.stack =
        intern_call(&recorder->stacks, 0, intern_frame(&recorder->stacks, recorder->unwound.frames.items));
    if (call->number >= 0)
        wait.stack =
            intern_call(&recorder->stacks, wait.stack,
                        system_call_frame(&recorder->kernel_frames,
                                          process_arch(&recorder->tasks, thread->process), call->number));
    wait.end = END_TOO_BRIEF;
    wait.repairs = 0;
    return wait;
}

static bool have_changed(struct scheduler_counts one, struct scheduler_counts other) {
    return one.cpu_ns != other.cpu_ns || one.timeslices != other.timeslices;
}

enum sight { SIGHT_GONE, SIGHT_ENDED, SIGHT_SAME, SIGHT_CHANGED };

static enum sight look_at_changed(struct recorder *recorder, struct thread *thread,
                                  struct scheduler_counts counts, uint64_t time_ns) {
    struct watcher *watcher = &recorder->tasks.watcher;
    struct account *account = &thread->watch.account;
    char text[256];
    struct blocked_call call = {0};
    bool is_readable = read_entry(watcher, thread, "syscall", &thread->watch.call_fd, text, sizeof text);
    bool is_refused = !is_readable && (errno == EPERM || errno == EACCES);
    char letter = 0;
    bool is_blocked = is_readable && blocked_call_parse(text, &call);
    if (!is_readable || (is_blocked && !call.stack_pointer)) {
        letter = procfs_state((pid_t)thread->lane.tid);
        is_blocked = letter != 'R';
        watcher->was_refused |= is_refused && letter == 'S';
    }
    if (is_blocked && !call.stack_pointer && (!letter || letter == 'Z' || letter == 'X')) {
        return SIGHT_ENDED;
    }
    struct sample wait = {.state = STATE_BLOCKED, .end = END_UNKNOWN_CODE};
    struct scheduler_counts after = counts;
    if (is_blocked && call.stack_pointer) {
        wait = sample_wait(recorder, thread, &call);
        /* If it has run meanwhile, the stack may be of another moment. */
        is_blocked = watch_read_counts(watcher, thread, &after) && !have_changed(counts, after);
        thread->watch.spoiled_looks = is_blocked ? 0 : thread->watch.spoiled_looks + 1;
        if (thread->watch.spoiled_looks > MOST_SPOILED_LOOKS) {
            wait = without_callers(recorder, wait, &call, thread);
            is_blocked = true;
        }
    }
    bool stays_running = !is_blocked && !account->is_blocked && !call.stack_pointer;
    if (is_blocked)
        account_saw_waiting(account, recorder->writer, time_ns, counts, wait);
    else
        account_saw_running(account, recorder->writer, time_ns, counts);
    return stays_running ? SIGHT_SAME : SIGHT_CHANGED;
}

static enum sight look(struct recorder *recorder, struct thread *thread, uint64_t now) {
    struct watch *watch = &thread->watch;
    struct scheduler_counts counts;
    if (!watch_read_counts(&recorder->tasks.watcher, thread, &counts))
        return errno == ESRCH || errno == ENOENT ? SIGHT_GONE : SIGHT_SAME;
    /* After an exec by another thread, the id and so the counts are that one's. */
    if (watch->was_there_before || counts.cpu_ns + 20 * MILLISECOND < watch->account.counts.cpu_ns) {
        account_skip_to(&watch->account, counts);
        watch->cpu_at_resuming_ns = counts.cpu_ns;
        read_name_and_ticks(&recorder->tasks, thread);
        watch->was_there_before = watch->was_running_at_snapshot = false;
    }
    counts.cpu_ns = GREATER(counts.cpu_ns, watch->account.counts.cpu_ns);
    recorder->tasks.watcher.seen.cpu_ns += counts.cpu_ns - watch->account.counts.cpu_ns;
    recorder->tasks.watcher.seen.timeslices +=
        elapsed_ns(watch->account.counts.timeslices, counts.timeslices);
    watch->sampled_ns = 0;
    uint64_t time_ns = run_time(&recorder->clock, now);
    if (!watch->account.is_blocked || have_changed(counts, watch->account.counts))
        return look_at_changed(recorder, thread, counts, time_ns);
    /* It may have been woken, and be waiting for a CPU. That time is taken back when the counts show it. */
    account_saw_no_change(&watch->account, time_ns);
    return SIGHT_SAME;
}

static uint64_t next_interval(const struct watcher *watcher, const struct watch *watch, uint64_t now) {
    uint64_t age_ns = now - watch->changed_at_ns;
    uint64_t busy_ns = (uint64_t)((double)(watcher->threads.count - watcher->idle_count) *
                                  watcher->look_cost_ns / BUSY_BUDGET);
    /* When we are kept from the CPU, what we get of it is needed for samples. */
    if (watcher->lateness_ns > 5 * MILLISECOND)
        busy_ns *= 4;
    uint64_t idle_ns = (uint64_t)((double)watcher->idle_count * watcher->idle_look_cost_ns / IDLE_BUDGET);
    uint64_t wanted_ns =
        GREATER(LESSER(age_ns / 16, watch->account.is_blocked ? LONGEST_INTERVAL : LONGEST_WHILE_RUNNING),
                USUAL_INTERVAL);
    return GREATER(wanted_ns,
                   watch->is_idle ? LESSER(idle_ns, age_ns) : LESSER(busy_ns, 4 * LONGEST_INTERVAL));
}

/* False if the thread has left the list. */
static bool visit(struct recorder *recorder, struct thread *thread, bool must_write) {
    struct tasks *tasks = &recorder->tasks;
    struct watcher *watcher = &tasks->watcher;
    struct watch *watch = &thread->watch;
    uint64_t now = now_ns();
    enum sight sight = watch->is_traced ? SIGHT_SAME : look(recorder, thread, now);
    if (sight == SIGHT_GONE || sight == SIGHT_ENDED) {
        watcher_read_last_counts(tasks, thread);
        /* The engine's notice, with the exact time, may still be on its way. */
        if (tasks->has_task_events)
            watcher_remove(watcher, thread);
        else
            tasks_on_exit(tasks, now, thread);
        return false;
    }
    bool was_idle = watch->is_idle;
    if (sight == SIGHT_CHANGED)
        watch->changed_at_ns = now;
    watch->is_idle = watch->account.is_blocked && now - watch->changed_at_ns > IDLE_AFTER;
    watcher->idle_count += (size_t)(watch->is_idle - was_idle);
    thread->may_have_spawned |= sight == SIGHT_CHANGED || !watch->account.is_blocked;

    uint64_t interval_ns = next_interval(watcher, watch, now);
    uint64_t snapshot_ns =
        watch->is_idle ? IDLE_SNAPSHOT_INTERVAL : GREATER(SNAPSHOT_INTERVAL, 3 * interval_ns);
    if (must_write || (!watch->is_traced &&
                       watch->account.looked_at_ns >=
                           GREATER(watch->account.written_at_ns, watch->account.start_ns) + snapshot_ns))
        take_snapshot(recorder, thread, now);
    watcher->threads.items[watch->position - 1].due_ns =
        now + interval_ns / 2 + random_below(&watcher->random_state, interval_ns);
    /* A look that we were preempted in says nothing about the cost. */
    double *cost_ns = was_idle && watch->is_idle ? &watcher->idle_look_cost_ns : &watcher->look_cost_ns;
    *cost_ns += (LESSER((double)(now_ns() - now), 4 * *cost_ns) - *cost_ns) / 32;
    return true;
}

uint64_t watcher_poll(struct recorder *recorder) {
    struct watcher *watcher = &recorder->tasks.watcher;
    uint64_t now = now_ns(), next = NEVER;
    if (recorder->clock.is_paused || !procfs_is_ours())
        return NEVER;
    if (now < watcher->next_ns)
        return watcher->next_ns;
    /* On a busy machine we tend to get a CPU just when a thread blocks, which would favour the wait that
     * comes first. */
    watcher->lateness_ns = (7 * watcher->lateness_ns + (watcher->next_ns ? now - watcher->next_ns : 0)) / 8;
    bool is_late = watcher->next_ns && now > watcher->next_ns + LATE;
    watcher->postponements = is_late ? (watcher->postponements + 1) % (MOST_POSTPONEMENTS + 1) : 0;
    if (watcher->postponements)
        return watcher->next_ns = now + random_below(&watcher->random_state, USUAL_INTERVAL);
    /* Waking up costs more than a look, so looks are made in rounds, which are rarer when all is quiet. */
    bool is_quiet = watcher->idle_count == watcher->threads.count;
    uint64_t round_ns = is_quiet && watcher->idle_count > 16 ? 8 * USUAL_INTERVAL : USUAL_INTERVAL;
    for (size_t i = 0; i < watcher->threads.count;) {
        if (watcher->threads.items[i].due_ns > now + round_ns / 2 ||
            visit(recorder, watcher->threads.items[i].thread, false)) {
            next = LESSER(next, watcher->threads.items[i].due_ns);
            i++;
        }
    }
    return watcher->next_ns =
               GREATER(next, now + round_ns / 2 + random_below(&watcher->random_state, round_ns));
}

void watcher_look_at_all(struct recorder *recorder) {
    struct watcher *watcher = &recorder->tasks.watcher;
    for (size_t i = 0; i < watcher->threads.count && procfs_is_ours() && !recorder->clock.is_paused;)
        i += visit(recorder, watcher->threads.items[i].thread, true);
}

void watcher_skip_ahead(struct recorder *recorder) {
    ARRAY_EACH (watched, recorder->tasks.watcher.threads)
        watched->thread->watch.was_there_before = true;
    recorder->tasks.watcher.next_ns = 0;
    watcher_look_at_all(recorder);
}

void watcher_on_counts(struct recorder *recorder, struct thread *thread, uint64_t time_ns,
                       struct scheduler_counts counts, bool are_final) {
    struct watch *watch = &thread->watch;
    if (watch->was_there_before || !run_clock_was_running(&recorder->clock, time_ns) ||
        counts.cpu_ns < watch->account.counts.cpu_ns)
        return;
    counts.timeslices = watch->account.counts.timeslices + 2;
    counts.runnable_ns = GREATER(counts.runnable_ns, watch->account.counts.runnable_ns);
    account_saw_running(&watch->account, recorder->writer, run_time(&recorder->clock, time_ns), counts);
    watch->has_final_counts |= are_final;
    watch->has_said_goodbye = true;
    watch->sampled_ns = 0;
}
