#include "record/ledger/look.h"

#include "record/ledger/wait_kind.h"
#include "record/live_stack.h"
#include "record/python/outside.h"
#include "record/stack_owners.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void close_kept(struct watcher *watcher, int *kept) {
    if (*kept && !close(*kept - 1))
        watcher->spare_fds++;
    *kept = 0;
}

void watcher_reopen(struct watcher *watcher, struct thread *thread) {
    close_kept(watcher, &thread->watch.counts_fd);
    close_kept(watcher, &thread->watch.call_fd);
}

#define NEVER_KEPT (&(int){-1})

/* False, with errno, if the thread is gone or may not be read. */
static bool read_entry(struct watcher *watcher, const struct thread *thread, const char *name, int *kept,
                       char *text, size_t size) {
    int fd = *kept - 1;
    if (fd < 0) {
        char path[80];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", thread->process->pid, (pid_t)thread->lane.tid,
                 name);
        fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return false;
        if (!*kept && watcher->spare_fds) {
            watcher->spare_fds--;
            *kept = fd + 1;
        }
    }
    ssize_t got = pread(fd, text, size - 1, 0);
    text[GREATER(got, 0)] = 0;
    if (*kept <= 0)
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
    if (!read_entry(&tasks->watcher, thread, "stat", NEVER_KEPT, text, sizeof text) ||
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
    watch->final_counts = counts;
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
        !watch->account.is_blocked && read_entry(watcher, thread, "status", NEVER_KEPT, text, sizeof text)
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

void watch_take_snapshot(struct recorder *recorder, struct thread *thread, uint64_t now) {
    struct watch *watch = &thread->watch;
    if (watch->changed_at_ns > watch->snapshot_at_ns || !watch->account.is_blocked) {
        read_name_and_ticks(&recorder->tasks, thread);
        find_stolen_time(&recorder->tasks.watcher, thread);
    }
    watch->snapshot_at_ns = now;
    account_write(&watch->account, recorder->writer);
}

static uint32_t intern_wait(struct recorder *recorder, struct thread *thread, uint64_t stack_pointer) {
    struct python_stacks *python = &recorder->python;
    if (!python_is_followed(python, thread->process) || !passes_through_interpreter(&recorder->unwound))
        return intern_stack(&recorder->stacks, &recorder->unwound, &thread->memo);
    return python_weave(python, thread, &recorder->unwound,
                        python_read_outside(python, thread, stack_pointer));
}

static struct sample sample_wait(struct recorder *recorder, struct thread *thread,
                                 const struct blocked_call *call, struct stack_memory *stack) {
    struct process *process = thread->process;
    struct unwind_start start = {.arch = process_arch(&recorder->tasks, process), .stack = stack};
    register_set(&start.registers, start.arch->stack_pointer, call->stack_pointer);
    register_set(&start.registers, start.arch->program_counter, call->program_counter);
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        register_set(&start.registers, start.arch->system_call_arguments[i], call->arguments[i]);
    recorder_unwind(recorder, process, start);

    struct sample sample = {.stack = intern_wait(recorder, thread, call->stack_pointer),
                            .state = (uint8_t)wait_kind(&recorder->tasks, thread, start.arch, call),
                            .end = (uint8_t)recorder->unwound.end,
                            .repairs = (uint8_t)recorder->unwound.repairs};
    if (sample.state == STATE_LOCK && python_is_followed(&recorder->python, process))
        python_examine_lock(&recorder->python, thread, call->arguments[0], &sample);
    if (call->number >= 0)
        sample.stack = intern_call(&recorder->stacks, sample.stack,
                                   system_call_frame(&recorder->kernel_frames, start.arch, call->number));
    return sample;
}

/* The innermost frame came with the call. */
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

static bool is_still_blocked(struct watcher *watcher, struct thread *thread, struct scheduler_counts counts) {
    struct scheduler_counts after;
    return watch_read_counts(watcher, thread, &after) && !have_changed(counts, after);
}

/* If the thread has run since, the stack may be of another moment. Then its callers are believed only if it
 * has lately been found waiting in just that stack. The wait counts either way, or brief ones would be
 * missed. */
static struct sample look_at_wait(struct recorder *recorder, struct thread *thread,
                                  const struct blocked_call *call, struct scheduler_counts counts) {
    struct watcher *watcher = &recorder->tasks.watcher;
    struct live_stack live = live_stack_of((pid_t)thread->lane.tid);
    live.memory.refill(&live.memory, call->stack_pointer);
    uint64_t first_window = live.memory.address;
    bool is_sure = is_still_blocked(watcher, thread, counts);
    struct sample wait = sample_wait(recorder, thread, call, &live.memory);
    if (is_sure && (live.memory.address != first_window || thread->process->python.binary))
        is_sure = is_still_blocked(watcher, thread, counts);
    uint32_t *known = &thread->watch.sure_stacks[wait.stack % COUNT_OF(thread->watch.sure_stacks)];
    if (is_sure)
        *known = wait.stack;
    if (is_sure && (wait.state == STATE_LOCK || wait.state == STATE_JOIN))
        stack_owners_note(thread, &recorder->unwound);
    return *known == wait.stack ? wait : without_callers(recorder, wait, call, thread);
}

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
    if (is_blocked && call.stack_pointer)
        wait = look_at_wait(recorder, thread, &call, counts);
    thread->watch.has_cut_wait =
        call.stack_pointer && (wait.end == END_NO_CALLER || wait.end == END_UNKNOWN_CODE);
    bool stays_running = !is_blocked && !account->is_blocked;
    if (is_blocked) {
        account_saw_waiting(account, recorder->writer, time_ns, counts, wait);
        recorder_note_moment(recorder, thread, time_ns);
    } else {
        account_saw_running(account, recorder->writer, time_ns, counts);
    }
    return stays_running ? SIGHT_SAME : SIGHT_CHANGED;
}

/* A look can be ahead of the engine's news of a library that was loaded just before the wait. */
static void read_cut_wait_again(struct recorder *recorder, struct thread *thread,
                                struct scheduler_counts counts) {
    char text[256];
    struct blocked_call call = {0};
    thread->watch.has_cut_wait = false;
    if (!read_entry(&recorder->tasks.watcher, thread, "syscall", &thread->watch.call_fd, text, sizeof text) ||
        !blocked_call_parse(text, &call) || !call.stack_pointer)
        return;
    struct sample wait = look_at_wait(recorder, thread, &call, counts);
    if (is_still_blocked(&recorder->tasks.watcher, thread, counts))
        account_correct_wait(&thread->watch.account, wait);
}

enum sight watch_look(struct recorder *recorder, struct thread *thread) {
    struct watch *watch = &thread->watch;
    struct scheduler_counts counts;
    if (!watch_read_counts(&recorder->tasks.watcher, thread, &counts))
        return errno == ESRCH || errno == ENOENT ? SIGHT_GONE : SIGHT_SAME;
    /* After an exec by another thread, the id and so the counts are that one's. */
    if (watch->was_there_before || counts.cpu_ns + 20 * MILLISECOND < watch->account.counts.cpu_ns) {
        account_skip_to(&watch->account, counts);
        watch->cpu_at_resuming_ns = counts.cpu_ns;
        thread->pause.cpu_ns = 0;
        read_name_and_ticks(&recorder->tasks, thread);
        watch->was_there_before = watch->was_running_at_snapshot = false;
    }
    counts.cpu_ns = GREATER(counts.cpu_ns, watch->account.counts.cpu_ns);
    recorder->tasks.watcher.seen.cpu_ns += counts.cpu_ns - watch->account.counts.cpu_ns;
    recorder->tasks.watcher.seen.timeslices +=
        elapsed_ns(watch->account.counts.timeslices, counts.timeslices);
    watch->sampled_ns = 0;
    uint64_t time_ns = run_time(&recorder->clock, now_ns()); /* as near as can be to the sight itself */
    if (!watch->account.is_blocked || have_changed(counts, watch->account.counts))
        return look_at_changed(recorder, thread, counts, time_ns);
    if (watch->has_cut_wait)
        read_cut_wait_again(recorder, thread, counts);
    /* It may have been woken, and be waiting for a CPU. That time is taken back when the counts show it. */
    account_saw_no_change(&watch->account, time_ns);
    return SIGHT_SAME;
}
