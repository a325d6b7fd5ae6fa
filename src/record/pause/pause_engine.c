/* The pause engine: stops each running thread for a moment with ptrace, and copies its registers and stack.
 * A blocked thread is left alone. Each sample stands for the thread's CPU time since the one before. */
#include "base/random.h"
#include "record/engine.h"
#include "record/ledger/look.h"
#include "record/pause/tracee.h"
#include "record/python/outside.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHORTEST_PERIOD (250 * MICROSECOND)
#define LONGEST_SHARE (50 * MILLISECOND) /* in more, a thread may have done anything */
#define NEWBORN (3 * MILLISECOND)
#define OVERDUE (3 * MILLISECOND)
#define LATE (400 * MICROSECOND)
#define BRIEF_WAIT (100 * MICROSECOND)
enum { SMALLEST_COPY = 8 << 10, LARGEST_COPY = 1 << 20 };

struct taken_sample {
    struct raw_sample raw;
    size_t stack_offset;
    struct python_stack *python; /* only as long as its frames */
};

struct pause_engine {
    struct engine engine;
    struct relay *relay;
    struct recorder *recorder;
    bool is_sampling, has_cost_privileges;
    size_t traced_count;
    /* Unwinding waits until every thread runs again. */
    ARRAY(struct taken_sample) taken;
    struct buffer stacks;
    uint64_t random_state, sample_count, held_ns, shortened_count, failed_count, refused_count;
    uint64_t round_count, late_count;
    unsigned misses, rounds_asleep;
};

static struct python_stack *copy_python_stack(struct pause_engine *pause, struct thread *thread,
                                              const struct raw_sample *raw, size_t offset) {
    const uint64_t *registers = raw->registers.value;
    struct process *process = thread->process;
    bool may_run = process->python.binary &&
                   (thread->python.is_sure ||
                    python_may_be_running(process, registers[raw->arch->program_counter],
                                          (struct span){pause->stacks.items + offset, raw->stack.size}));
    const struct python_stack *stack =
        may_run ? python_read_outside(&pause->recorder->python, thread, registers[raw->arch->stack_pointer])
                : NULL;
    return stack ? copy_bytes(stack, python_stack_size(stack)) : NULL;
}

static void copy_sample(struct pause_engine *pause, struct thread *thread, struct raw_sample *raw,
                        struct scheduler_counts counts) {
    struct pause_state *state = &thread->pause;
    /* What came before the recording, or in a pause of it, is no part of it. */
    uint64_t since_ns = GREATER(state->cpu_ns, thread->watch.cpu_at_resuming_ns);
    raw->weight = LESSER(elapsed_ns(since_ns, counts.cpu_ns),
                         (state->cpu_ns ? LONGEST_SHARE : 4 * pause->engine.period_ns) + state->rest_ns +
                             raw->time_ns - state->asked_at_ns);
    state->cpu_ns = counts.cpu_ns;
    size_t size = GREATER(state->copy_size, SMALLEST_COPY), offset = pause->stacks.count;
    ARRAY_RESERVE(pause->stacks, offset + size);
    raw->stack.size = process_read(raw->tid, raw->registers.value[raw->arch->stack_pointer],
                                   pause->stacks.items + offset, size);
    pause->stacks.count += raw->stack.size;
    ARRAY_PUSH(pause->taken,
               (struct taken_sample){*raw, offset, copy_python_stack(pause, thread, raw, offset)});
}

/* A call that is cut short each time would never end. So while it gets further each time, which suggests that
 * it is still the same call, the thread's rests grow. */
static void plan_rest(struct pause_engine *pause, struct pause_state *state, struct mending mending,
                      uint64_t now) {
    pause->shortened_count += mending.kind == MENDING_IMPOSSIBLE;
    pause->failed_count += mending.kind == MENDING_FAILED_CALL;
    bool repeats = mending.kind == MENDING_REPEATS,
         is_same_call = state->rest_ns && mending.bytes_done > state->bytes_done;
    state->rest_ns = !repeats ? 0 : 3 * (is_same_call ? state->rest_ns : pause->engine.period_ns);
    if (mending.kind == MENDING_IMPOSSIBLE || mending.kind == MENDING_FAILED_CALL)
        state->rest_ns = LONGEST_SHARE;
    pause->has_cost_privileges |= mending.kind == MENDING_LOST_PRIVILEGES;
    state->bytes_done = mending.bytes_done;
    state->resting_until_ns = now + state->rest_ns;
}

/* The scheduler calls a stopped thread blocked. It stopped about when it had last used the CPU. */
static void count_held_time(struct pause_engine *pause, struct thread *thread, const struct raw_sample *raw,
                            struct scheduler_counts after) {
    struct scheduler_counts before = thread->pause.counts_when_asked;
    uint64_t now = now_ns(), queued_ns = elapsed_ns(before.runnable_ns, after.runnable_ns);
    uint64_t working_ns = raw->state == STATE_KERNEL ? elapsed_ns(before.cpu_ns, after.cpu_ns) : 0;
    uint64_t held_ns =
        GREATER(elapsed_ns(thread->pause.asked_at_ns + queued_ns + working_ns, now), now - raw->time_ns);
    thread->watch.account.held_ns += (int64_t)LESSER(held_ns, 20 * MILLISECOND);
    pause->held_ns += LESSER(held_ns, 20 * MILLISECOND);
    pause->sample_count++;
}

static void on_traced(void *context, pid_t tid, int code) {
    struct pause_engine *pause = context;
    struct thread *thread =
        pause && pause->recorder ? map_pointer(&pause->recorder->tasks.threads, (uint64_t)tid) : NULL;
    struct raw_sample raw = {now_ns(), .weight_kind = WEIGHT_CPU_NS, .tid = tid};
    struct mending mending = {MENDING_NONE};
    struct scheduler_counts counts;
    /* All this comes before the release, after which the thread may take our CPU for a long while. */
    if (code && tracee_examine(tid, code, &raw, &mending) && thread && thread->watch.is_traced &&
        watch_read_counts(&pause->recorder->tasks.watcher, thread, &counts)) {
        raw.pid = thread->process->pid;
        copy_sample(pause, thread, &raw, counts);
        count_held_time(pause, thread, &raw, counts);
    }
    if (code)
        tracee_release(tid, code);
    if (!thread || !thread->watch.is_traced)
        return;
    thread->watch.is_traced = false;
    pause->traced_count--;
    plan_rest(pause, &thread->pause, mending, now_ns());
}

static void interrupt_running_threads(struct pause_engine *pause, uint64_t now) {
    struct watcher *watcher = &pause->recorder->tasks.watcher;
    ARRAY_EACH (watched, watcher->threads) {
        struct thread *thread = watched->thread;
        if (thread->watch.is_traced && now > thread->pause.asked_at_ns + OVERDUE &&
            !tracee_is_still_ours((pid_t)thread->lane.tid)) {
            thread->watch.is_traced = false;
            pause->traced_count--;
        }
        if (thread->watch.is_traced || thread->watch.is_idle || now < thread->pause.resting_until_ns ||
            !watch_read_counts(watcher, thread, &thread->pause.counts_when_asked) ||
            !watch_is_running(watcher, thread))
            continue;
        /* A new process is likely to call exec, and a set-user-id program would not get its privileges. */
        if (thread->lane.tid == thread->lane.pid && thread->pause.counts_when_asked.cpu_ns < NEWBORN)
            continue;
        thread->pause.asked_at_ns = now_ns();
        thread->watch.is_traced = tracee_interrupt((pid_t)thread->lane.tid);
        pause->traced_count += thread->watch.is_traced;
        pause->refused_count += !thread->watch.is_traced && errno == EPERM;
    }
}

/* A stop comes within microseconds, and waking from sleep would take us longer than that. Unless the thread
 * needs our CPU: then we sleep, and do not yield, after which the scheduler would let us in only at the
 * thread's system calls. */
static void spin_for_stops(struct pause_engine *pause) {
    enum { ROUNDS_ASLEEP = 30 };
    if (pause->rounds_asleep) {
        pause->rounds_asleep--;
        return;
    }
    for (uint64_t until_ns = now_ns() + BRIEF_WAIT; pause->traced_count && now_ns() < until_ns;)
        relay_collect(pause->relay);
    pause->misses = pause->traced_count ? pause->misses + 1 : 0;
    pause->rounds_asleep = pause->misses > 1 ? ROUNDS_ASLEEP : 0;
}

static void await_stops(struct pause_engine *pause, uint64_t patience_ns) {
    for (uint64_t until_ns = now_ns() + patience_ns; pause->traced_count && now_ns() < until_ns;
         sched_yield())
        relay_collect(pause->relay);
}

static size_t deliver(struct pause_engine *pause) {
    size_t count = pause->taken.count;
    ARRAY_EACH (taken, pause->taken) {
        taken->raw.stack.bytes = pause->stacks.items + taken->stack_offset;
        taken->raw.python = taken->python;
        size_t needed = recorder_on_sample(pause->recorder, &taken->raw);
        free(taken->python);
        struct thread *thread = map_pointer(&pause->recorder->tasks.threads, (uint64_t)taken->raw.tid);
        thread->watch.sampled_ns = elapsed_ns(thread->watch.account.counts.cpu_ns, thread->pause.cpu_ns);
        size_t size = GREATER(thread->pause.copy_size, SMALLEST_COPY);
        thread->pause.copy_size =
            LESSER(needed == SIZE_MAX ? 4 * size : GREATER(2 * needed, size - size / 256), LARGEST_COPY);
    }
    pause->taken.count = pause->stacks.count = 0;
    return count;
}

static size_t drain(struct engine *engine, struct recorder *recorder, uint64_t until_ns) {
    struct pause_engine *pause = (struct pause_engine *)engine;
    pause->recorder = recorder;
    const struct watcher *watcher = &recorder->tasks.watcher;
    if (!pause->is_sampling || watcher->idle_count == watcher->threads.count)
        engine->due_ns = NEVER; /* until the watcher sees a thread wake */
    else if (engine->due_ns == NEVER)
        engine->due_ns = until_ns;
    if (until_ns >= engine->due_ns) {
        uint64_t period_ns = engine->period_ns;
        bool is_late = until_ns > engine->due_ns + LATE;
        engine->due_ns = GREATER(engine->due_ns, until_ns - period_ns / 4) + period_ns / 2 +
                         random_below(&pause->random_state, period_ns);
        interrupt_running_threads(pause, until_ns);
        pause->round_count += pause->traced_count > 0;
        pause->late_count += pause->traced_count && is_late;
        spin_for_stops(pause);
    }
    return deliver(pause);
}

static void set_sampling(struct engine *engine, bool is_on) {
    ((struct pause_engine *)engine)->is_sampling = is_on;
    engine->due_ns = is_on ? now_ns() : NEVER;
}

static void stop(struct engine *engine, struct recorder *recorder) {
    struct pause_engine *pause = (struct pause_engine *)engine;
    pause->recorder = recorder;
    await_stops(pause, pause->relay->has_ended ? MILLISECOND : 200 * MILLISECOND);
    deliver(pause);
    if (pause->shortened_count)
        capture_write_note(recorder->writer, "short-transfers",
                           "Up to %llu large writes, copies or waits for a whole message were cut short by "
                           "the pause engine, as by a signal. Programs that loop until all is done are "
                           "unharmed. The other engines never do this.",
                           (unsigned long long)pause->shortened_count);
    if (pause->failed_count)
        capture_write_note(
            recorder->writer, "interrupted-calls",
            "Up to %llu waits failed with EINTR because of the pause engine, which on AArch64 cannot repeat "
            "them. Programs that try again are unharmed. The perf engine never does this.",
            (unsigned long long)pause->failed_count);
    if (pause->has_cost_privileges)
        capture_write_note(recorder->writer, "lost-privileges",
                           "A set-user-id program ran without its privileges, because it was paused just as "
                           "it started. Use another engine.");
    if (pause->late_count > 10 + pause->round_count / 4)
        capture_write_note(recorder->writer, "late-samples",
                           "whyslow had to wait for a CPU at %llu%% of its pauses. It tends to get one at "
                           "the program's system calls, so "
                           "code near those may be overrated. Leave a CPU free, or use another engine.",
                           (unsigned long long)(100 * pause->late_count / pause->round_count));
    if (pause->refused_count > 10 + pause->sample_count / 50)
        capture_write_note(recorder->writer, "not-traceable",
                           "Some threads could not be paused: a debugger has them, or they have other "
                           "privileges. Their CPU time has no samples.");
}

static uint64_t sample_cost_ns(struct engine *engine) {
    const struct pause_engine *pause = (struct pause_engine *)engine;
    return pause->held_ns / GREATER(pause->sample_count, 1);
}

static void destroy(struct engine *engine) {
    struct pause_engine *pause = (struct pause_engine *)engine;
    pause->relay->traced_context = NULL; /* a thread that stops only now is still let go */
    ARRAY_FREE(pause->taken);
    buffer_deinit(&pause->stacks);
    free(pause);
}

/* On a child of our own, so that nothing can happen to the program. */
static bool may_trace(void) {
    pid_t child = fork();
    if (!child)
        _exit(prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() == 1 ? 1 : (int)sleep(10));
    int cause = child < 0 || ptrace(PTRACE_SEIZE, child, NULL, NULL) ? errno : 0;
    if (child > 0 && !kill(child, SIGKILL))
        waitpid(child, NULL, 0);
    errno = cause;
    return !cause;
}

static struct engine *start(const struct engine_request *request, enum engine_failure *failure,
                            struct error *error) {
    *failure = ENGINE_REFUSED;
    if (!procfs_is_ours() || !may_trace()) {
        error_format(
            error,
            "the pause engine needs /proc and ptrace, which are refused here. In a container, start it with "
            "--cap-add SYS_PTRACE; elsewhere, kernel.yama.ptrace_scope has to be 0 or 1.");
        return NULL;
    }
    struct pause_engine *pause = NEW(struct pause_engine);
    pause->engine = (struct engine){&pause_engine,
                                    -1,
                                    GREATER(request->period_ns, SHORTEST_PERIOD),
                                    RUN_SAMPLES_KERNEL,
                                    .longest_rest_ns = 8 * MILLISECOND,
                                    .due_ns = NEVER};
    pause->random_state = now_ns();
    pause->relay = request->relay;
    pause->relay->on_traced = on_traced;
    pause->relay->traced_context = pause;
    return &pause->engine;
}

const struct engine_kind pause_engine = {"pause", start, NULL,           set_sampling,
                                         drain,   stop,  sample_cost_ns, destroy};
