#include "record/windows/sampler.h"

#include "base/random.h"
#include "record/period.h"
#include "record/replay/replayer.h"
#include "record/stack_owners.h"
#include "record/windows/libraries.h"
#include "record/windows/native_calls.h"

#define QUIET_AFTER (200 * MILLISECOND)
#define LONGEST_GAP (100 * MILLISECOND)
#define LONGEST_UNSTOPPED (250 * MILLISECOND)
#define GOING_BACK (15 * MICROSECOND)
enum {
    GAP_PER_HOLD = 2,
    GAP_PER_LONG_COPY = 20,
    LONG_COPY = 256 << 10,
    WAIT_PER_GAP = 32,
    RESTS_PER_QUIET_LOOK = 4,
    MOST_PASSING_REFUSALS = 20
};

void sampler_init(struct family *family, const struct guardian *guardian, double rate_hz,
                  struct sampler *sampler) {
    *sampler = (struct sampler){family,
                                guardian,
                                choose_period_ns(rate_hz, now_ns()),
                                rate_hz > 0,
                                reallocate(NULL, LARGEST_STACK, 1),
                                .random_state = now_ns()};
}

void sampler_deinit(struct sampler *sampler) {
    free(sampler->room);
    native_calls_forget(&sampler->native_calls);
}

static size_t used_bytes(const struct unwound_stack *unwound, const struct snapshot *snapshot) {
    return LESSER(unwound->frames.items[unwound->frames.count - 1].stack_pointer -
                      unwound->frames.items[0].stack_pointer,
                  snapshot->stack.size);
}

static struct sight interpret(struct sampler *sampler, struct member_thread *thread,
                              const struct snapshot *snapshot) {
    struct recorder *recorder = sampler->family->recorder;
    struct member_process *process = process_of(thread);
    const struct arch *arch = process->shared.arch;
    const struct unwound_stack *unwound = &recorder->unwound;
    struct stack_memory stack = {snapshot->registers.value[arch->stack_pointer], snapshot->stack};
    unwind_among_libraries(recorder, process, (struct unwind_start){arch, NULL, &stack, snapshot->registers});
    struct native_call call = native_call_at(unwound->frames.items, &sampler->native_calls);
    enum thread_state state = snapshot->was_suspended ? STATE_STOPPED : call.name ? call.state : STATE_USER;
    struct sample sample = {run_time(&recorder->clock, snapshot->time_ns),
                            .lane = (uint32_t)thread->shared.lane.id,
                            .stack = intern_stack(&recorder->stacks, unwound, &thread->shared.memo),
                            .state = (uint8_t)state,
                            .end = (uint8_t)unwound->end,
                            .repairs = (uint8_t)unwound->repairs};
    if (call.name)
        sample.stack = intern_call(&recorder->stacks, sample.stack,
                                   intern_label_frame(&recorder->stacks, LABEL_SYSTEM_CALL, call.name));
    if (state == STATE_LOCK || state == STATE_OBJECT)
        stack_owners_note(&thread->shared, unwound);
    if (state == STATE_USER) {
        const struct raw_sample raw = {snapshot->time_ns,
                                       sampler->period_ns,
                                       WEIGHT_CPU_NS,
                                       process->shared.pid,
                                       (pid_t)thread->shared.lane.tid,
                                       state,
                                       arch,
                                       snapshot->registers,
                                       snapshot->stack};
        recorder->sample_count++;
        module_count_hit(unwound->frames.items, state);
        replayer_on_sample(recorder->replayer, &process->shared, &raw, &sample, unwound);
        sample.client =
            stack_owners_find(&recorder->tasks, &thread->shared, &raw, used_bytes(unwound, snapshot));
    }
    return (struct sight){sample, call.may_be_working && !snapshot->was_suspended};
}

/* It falls quickly and rises slowly, since the longer times are the scheduler's doing. */
static void follow_usual(double *usual_ns, uint64_t ns) {
    double seen_ns = *usual_ns > 0 ? LESSER((double)ns, 2 * *usual_ns) : (double)ns;
    *usual_ns = *usual_ns > 0 ? *usual_ns + (seen_ns - *usual_ns) / (seen_ns < *usual_ns ? 4 : 16) : seen_ns;
}

/* Where stopping is slow, as under Wine, the default rate gives way, though only so far. */
static uint64_t usual_gap_ns(const struct sampler *sampler) {
    uint64_t holding_ns = (uint64_t)sampler->holding_ns,
             wanted_ns = sampler->is_rate_chosen ? 0 : LESSER(10 * holding_ns, sampler->period_ns * 3 / 2);
    return GREATER(GREATER(sampler->period_ns, wanted_ns), holding_ns * GAP_PER_HOLD);
}

/* At random, lest it fall into step with the program, whose timers go by the same interrupts as ours. */
static void plan_next_look(struct sampler *sampler, struct member_thread *thread,
                           const struct snapshot *snapshot) {
    uint64_t time_ns = snapshot->time_ns, gap_ns = usual_gap_ns(sampler);
    if (snapshot->stack.size > LONG_COPY)
        gap_ns = GREATER(gap_ns, snapshot->copying_ns * GAP_PER_LONG_COPY);
    /* Timers are coarse, and a look that came late is made up for. */
    uint64_t planned_ns =
        thread->due_ns ? GREATER(thread->due_ns, elapsed_ns(gap_ns * 3 / 2, time_ns)) : time_ns;
    gap_ns += LESSER(elapsed_ns(thread->same_since_ns + QUIET_AFTER, time_ns) / WAIT_PER_GAP, LONGEST_GAP);
    thread->due_ns = planned_ns + gap_ns * 3 / 4 + random_below(&sampler->random_state, gap_ns / 2 + 1);
}

/* A thread refuses for a moment while it ends. If it goes on refusing, its CPU time is still counted. */
static void on_refusal(struct sampler *sampler, struct member_thread *thread) {
    struct family *family = sampler->family;
    uint64_t now = thread->seen_at_ns = now_ns();
    bool is_lasting = ++thread->refusals > MOST_PASSING_REFUSALS;
    thread->cpu_when_waiting_ns = 0;
    thread->due_ns = now + (is_lasting ? LONGEST_GAP : sampler->period_ns);
    sampler->refusing_count += thread->refusals == MOST_PASSING_REFUSALS + 3;
    if (is_lasting)
        estimate_close(&thread->estimate, family->recorder->writer, run_time(&family->recorder->clock, now),
                       cpu_meter_read(family->meter, thread->handle));
}

static void take_sight(struct sampler *sampler, struct member_thread *thread, struct sight sight,
                       uint64_t time_ns) {
    struct family *family = sampler->family;
    bool is_running = sight.sample.state == STATE_USER, is_first = !thread->estimate.sights.count;
    if (is_running && thread->active_at_ns == thread->seen_at_ns && !is_first) {
        sampler->look_count++;
        sampler->held_ns += sight.held_ns;
        sampler->running_ns += time_ns - thread->seen_at_ns;
    }
    bool is_quiet = thread->active_at_ns + QUIET_AFTER < time_ns, has_worked_unseen = false;
    recorder_note_moment(family->recorder, &thread->shared, sight.sample.time_ns);
    estimate_add(&thread->estimate, sight,
                 is_first   ? 4 * usual_gap_ns(sampler)
                 : is_quiet ? usual_gap_ns(sampler)
                            : NEVER);
    if (estimate_is_due(&thread->estimate)) {
        uint64_t cpu_before_ns = thread->estimate.ledger.cpu_ns;
        estimate_settle(&thread->estimate, family->recorder->writer,
                        cpu_meter_read(family->meter, thread->handle));
        has_worked_unseen = thread->estimate.ledger.cpu_ns > cpu_before_ns + MILLISECOND;
        family_read_name(family, thread);
    }
    if (is_running || has_worked_unseen)
        thread->active_at_ns = time_ns;
    if (is_running || has_worked_unseen || sight.sample.stack != thread->latest_stack)
        thread->same_since_ns = time_ns;
    thread->latest_stack = sight.sample.stack;
    thread->seen_at_ns = time_ns;
}

/* To stop a thread that waits is to wake it, and if every CPU is busy we would wait with it. So one that has
 * run no longer than it takes to go back to its wait is mostly left alone. */
static bool repeat_wait(struct sampler *sampler, struct member_thread *thread) {
    uint64_t now = now_ns();
    size_t count = thread->estimate.sights.count;
    if (!thread->cpu_when_waiting_ns || !count || now > thread->stopped_at_ns + LONGEST_UNSTOPPED ||
        cpu_meter_read_exactly(sampler->family->meter, thread->handle) >
            thread->cpu_when_waiting_ns + GOING_BACK)
        return false;
    struct sight sight = thread->estimate.sights.items[count - 1];
    sight.sample.time_ns = run_time(&sampler->family->recorder->clock, now);
    sight.held_ns = 0;
    take_sight(sampler, thread, sight, now);
    plan_next_look(sampler, thread, &(struct snapshot){now});
    return true;
}

static void look_at(struct sampler *sampler, struct member_thread *thread) {
    struct snapshot snapshot;
    if (repeat_wait(sampler, thread))
        return;
    if (!take_snapshot(thread, sampler->guardian, sampler->room, &snapshot)) {
        if (!family_notice_end(sampler->family, thread))
            on_refusal(sampler, thread);
        return;
    }
    follow_usual(&sampler->stopping_ns, snapshot.stopping_ns);
    struct sight sight = interpret(sampler, thread, &snapshot);
    sight.held_ns = LESSER(snapshot.stopping_ns, (uint64_t)sampler->stopping_ns) + snapshot.copying_ns;
    follow_usual(&sampler->holding_ns, sight.held_ns);
    bool surely_waits = sight.sample.state > STATE_BLOCKED && !sight.may_be_working;
    thread->cpu_when_waiting_ns =
        surely_waits ? cpu_meter_read_exactly(sampler->family->meter, thread->handle) : 0;
    thread->stopped_at_ns = snapshot.time_ns;
    thread->refusals = 0;
    take_sight(sampler, thread, sight, snapshot.time_ns);
    plan_next_look(sampler, thread, &snapshot);
}

static bool is_active(const struct member_thread *thread, uint64_t now) {
    return !thread->latest_stack || thread->active_at_ns + QUIET_AFTER >= now;
}

static struct member_thread *most_overdue_quiet(const struct family *family, uint64_t now) {
    struct member_thread *found = NULL;
    ARRAY_EACH (thread, family->living)
        if (!is_active(*thread, now) && (!found || (*thread)->due_ns < found->due_ns))
            found = *thread;
    return found;
}

uint64_t sampler_poll(struct sampler *sampler) {
    struct family *family = sampler->family;
    uint64_t now = now_ns(), soon_ns = now + sampler->period_ns / 8, next_ns = NEVER;
    for (size_t i = family->living.count; i--;)
        if (is_active(family->living.items[i], now) && family->living.items[i]->due_ns <= soon_ns)
            look_at(sampler, family->living.items[i]);
    sampler->quiet_due_ns = GREATER(sampler->quiet_due_ns, elapsed_ns(2 * sampler->period_ns, now));
    for (struct member_thread *thread; sampler->quiet_due_ns <= soon_ns &&
                                       (thread = most_overdue_quiet(family, now)) &&
                                       thread->due_ns <= soon_ns;) {
        uint64_t began_ns = now_ns();
        look_at(sampler, thread);
        sampler->quiet_due_ns += RESTS_PER_QUIET_LOOK * LESSER(now_ns() - began_ns, MILLISECOND);
    }
    ARRAY_EACH (thread, family->living)
        next_ns =
            LESSER(next_ns, GREATER((*thread)->due_ns, is_active(*thread, now) ? 0 : sampler->quiet_due_ns));
    return next_ns;
}

void sampler_write_notes(const struct sampler *sampler) {
    struct capture_writer *writer = sampler->family->recorder->writer;
    if (sampler->refusing_count)
        capture_write_note(
            writer, "waits-unseen",
            "%zu threads would not be stopped or read, so their time has no stacks. Security software may "
            "be guarding the program: exempt it, or run whyslow as administrator.",
            sampler->refusing_count);
    if (sampler->look_count < 20)
        return;
    double rate_hz = 1e9 * (double)sampler->look_count / (double)sampler->running_ns,
           held_share = (double)sampler->held_ns / (double)sampler->running_ns;
    if (rate_hz * (double)sampler->period_ns < (sampler->is_rate_chosen ? 0.8e9 : 0.25e9))
        capture_write_note(
            writer, "rate",
            "Each running thread got only %.0f samples a second, since stopping one takes %.0f µs here "
            "and they are stopped in turn. A longer run makes up for it.",
            rate_hz, sampler->holding_ns / 1e3);
    if (held_share > 0.05)
        capture_write_note(
            writer, "held",
            "Sampling held running threads for about %.0f%% of their time, which shows as waiting for a "
            "CPU. A lower rate, as with -F 200, disturbs less.",
            100 * held_share);
}
