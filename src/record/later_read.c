#include "record/later_read.h"

#include "base/clock.h"
#include "base/random.h"
#include "record/live_stack.h"

enum {
    TRUSTED_READS = 12, /* a shorter run is a blip */
    TRUSTED_SAMPLES = 3,
    CONCLUSIVE_READS = 200, /* so long a run outweighs the thread's past */
    HISTORY_READS = 512,
    MAX_IDLE_PROBES = 8,
    LARGE_FRAME = 4096,
};
#define LONGEST_HOLD (400 * MILLISECOND)
#define FULL_CREDIT ((int64_t)(20 * MILLISECOND))
#define PROMPT (100 * MICROSECOND)

struct caller {
    uint64_t stack_pointer, address;
    uint32_t stack; /* from the thread's entry to here */
};

struct held_sample {
    struct sample sample;
    uint32_t callers; /* a stack: what the read found above the cut frame */
    uint32_t *frames; /* what the copy held, outermost first */
    size_t frame_count;
};

/* Successive reads that found the same callers. */
struct run {
    uint64_t first_read_ns, last_read_ns;
    uint64_t disagreeing_read_ns; /* the one before the first; 0 if there was none */
    unsigned reads, samples;
};

struct later_reader {
    pid_t tid;
    struct unwind_start resume; /* at the latest cut frame */
    /* The latest read: outermost first, and ending with the cut frame itself. */
    ARRAY(struct caller) callers;
    uint64_t cut_function, read_round;
    uint8_t end, repairs;
    struct stack_memo memo;
    struct calls_memo written;

    struct run run;
    unsigned past_reads, past_blip_reads;
    ARRAY(struct held_sample) held;

    bool is_active;
    unsigned idle_probes;
    uint64_t next_probe_ns, next_sample_ns, resting_until_ns;
};

void later_reads_init(struct stack_table *stacks, const struct run_clock *clock, uint64_t period_ns,
                      struct later_reads *reads) {
    *reads = (struct later_reads){.stacks = stacks,
                                  .clock = clock,
                                  .period_ns = period_ns,
                                  .credit_ns = FULL_CREDIT,
                                  .credited_at_ns = clock->origin_ns,
                                  .random_state = clock->origin_ns,
                                  .round = 1};
}

void later_reads_deinit(struct later_reads *reads) {
    ARRAY_FREE(reads->active);
    ARRAY_FREE(reads->unwound.frames);
}

struct later_reader *later_reader_create(pid_t tid, const struct arch *arch,
                                         const struct code_regions *regions) {
    struct later_reader *reader = NEW(struct later_reader);
    reader->tid = tid;
    reader->resume = (struct unwind_start){
        .arch = arch, .regions = regions, .is_strict = true, .banned_repairs = REPAIR_SCAN};
    return reader;
}

static bool is_trusted(const struct later_reader *reader) {
    const struct run *run = &reader->run;
    bool blips_are_rare = reader->past_blip_reads <= 2 + (reader->past_reads + run->reads) / 32;
    return run->samples >= TRUSTED_SAMPLES &&
           run->reads >= (blips_are_rare ? TRUSTED_READS : CONCLUSIVE_READS);
}

/* A sample belongs to a run if it came between two of its reads, or shortly before the first. */
static bool belongs_to_run(const struct run *run, uint64_t sample_ns) {
    uint64_t lag = elapsed_ns(sample_ns, run->first_read_ns);
    return sample_ns <= run->last_read_ns && lag <= (run->last_read_ns - run->first_read_ns) / 16 &&
           (lag <= PROMPT || lag <= (run->first_read_ns - run->disagreeing_read_ns) / 3);
}

static void write_held(struct later_reads *reads, struct later_reader *reader, struct held_sample *held,
                       bool joins) {
    if (joins) {
        held->sample.stack = held->callers;
        held->sample.end = reader->end;
        held->sample.repairs |= reader->repairs | REPAIR_LATER_READ;
    }
    held->sample.stack =
        intern_calls(reads->stacks, held->sample.stack, held->frames, held->frame_count, &reader->written);
    capture_write_sample(reads->stacks->modules->writer, &held->sample);
    free(held->frames);
}

/* Writes the samples that can be joined, and cuts those from before `cut_before_ns` that cannot. */
static void settle(struct later_reads *reads, struct later_reader *reader, uint64_t cut_before_ns) {
    size_t kept = 0;
    bool is_run_trusted = is_trusted(reader);
    ARRAY_EACH (held, reader->held) {
        uint64_t sample_ns = reads->clock->origin_ns + held->sample.time_ns;
        bool joins = is_run_trusted && belongs_to_run(&reader->run, sample_ns);
        if (joins || sample_ns < cut_before_ns)
            write_held(reads, reader, held, joins);
        else
            reader->held.items[kept++] = *held;
    }
    reader->held.count = kept;
}

static void end_run(struct later_reads *reads, struct later_reader *reader) {
    settle(reads, reader, NEVER);
    struct run *run = &reader->run;
    /* Between two calls, a probe may find the thread elsewhere. That says nothing against the samples. */
    if (run->samples && run->reads < TRUSTED_READS)
        reader->past_blip_reads += run->reads;
    reader->past_reads += run->reads;
    while (reader->past_reads > HISTORY_READS) {
        reader->past_reads /= 2;
        reader->past_blip_reads /= 2;
    }
    if (reader->past_blip_reads > 64 && 2 * reader->past_blip_reads > reader->past_reads && run->reads)
        reader->resting_until_ns = run->last_read_ns + 20 * MILLISECOND;
    *run = (struct run){.disagreeing_read_ns = run->reads ? run->last_read_ns : run->disagreeing_read_ns};
    reader->callers.count = 0;
}

static const struct unwound_frame *frame_at_depth(const struct unwound_stack *stack, size_t depth) {
    return &stack->frames.items[stack->frames.count - 1 - depth];
}

/* Whether a stack has the callers of the latest read, as far as both go. */
static bool has_same_callers(const struct later_reader *reader, const struct unwound_stack *stack) {
    size_t count = reader->callers.count;
    if (!count || stack->end != reader->end)
        return false;
    for (size_t depth = 0; depth + 1 < LESSER(count, stack->frames.count); depth++) {
        const struct unwound_frame *frame = frame_at_depth(stack, depth);
        if (frame->stack_pointer != reader->callers.items[depth].stack_pointer ||
            frame->address != reader->callers.items[depth].address)
            return false;
    }
    return true;
}

static bool has_same_cut_frame(const struct later_reader *reader, const struct unwound_stack *stack) {
    return stack->frames.count >= reader->callers.count &&
           frame_at_depth(stack, reader->callers.count - 1)->function_start == reader->cut_function;
}

static bool read_agrees(const struct later_reader *reader, const struct unwound_stack *read) {
    if (!has_same_callers(reader, read))
        return false;
    /* In recursion the cut wanders. A large frame hides stale ones inside it, so there it must not. */
    const struct caller *cut = &reader->callers.items[reader->callers.count - 1];
    bool is_large = cut[-1].stack_pointer - cut->stack_pointer > LARGE_FRAME ||
                    read->frames.items[1].stack_pointer - read->frames.items[0].stack_pointer > LARGE_FRAME;
    return !is_large || (read->frames.count == reader->callers.count && has_same_cut_frame(reader, read));
}

static void keep_read(struct later_reads *reads, struct later_reader *reader) {
    const struct unwound_stack *read = &reads->unwound;
    intern_stack(reads->stacks, read, &reader->memo);
    reader->callers.count = 0;
    for (size_t depth = 0; depth < read->frames.count; depth++) {
        const struct unwound_frame *frame = frame_at_depth(read, depth);
        ARRAY_PUSH(reader->callers,
                   (struct caller){frame->stack_pointer, frame->address, reader->memo.items[depth].stack});
    }
    reader->cut_function = read->frames.items[0].function_start;
    reader->end = (uint8_t)read->end;
    reader->repairs = (uint8_t)read->repairs;
    reader->read_round = reads->round;
}

/* Reads the thread from the cut frame up. If that gives callers, they are in reader->callers. */
static void read_thread(struct later_reads *reads, struct later_reader *reader) {
    uint64_t read_ns = now_ns();
    struct live_stack live = live_stack_of(reader->tid);
    struct unwind_start start = reader->resume;
    start.stack = &live.memory;
    unwind(&start, &reads->unwound);
    enum stack_end end = reads->unwound.end;
    bool has_callers = reads->unwound.frames.count > 1 && (end == END_THREAD_ENTRY || end == END_COROUTINE);
    if (!has_callers || !read_agrees(reader, &reads->unwound))
        end_run(reads, reader);
    struct run *run = &reader->run;
    if (!run->reads)
        run->first_read_ns = read_ns;
    if (!run->reads || reader->read_round != reads->round)
        run->reads++;
    run->last_read_ns = read_ns;
    if (has_callers)
        keep_read(reads, reader);
    reads->credit_ns -= (int64_t)(now_ns() - read_ns);
}

/* The stack above `cut`, if the latest read has passed through that very frame; else 0. */
static uint32_t callers_already_read(const struct later_reader *reader, const struct unwound_frame *cut) {
    for (size_t depth = reader->callers.count; depth-- > 1;) {
        const struct caller *caller = &reader->callers.items[depth];
        if (caller->stack_pointer >= cut->stack_pointer)
            return caller->stack_pointer == cut->stack_pointer && caller->address == cut->address
                       ? caller[-1].stack
                       : 0;
    }
    return 0;
}

static void plan_probe(struct later_reads *reads, struct later_reader *reader, uint64_t now) {
    uint64_t span = LESSER(GREATER(reads->period_ns, 500 * MICROSECOND), 2 * MILLISECOND);
    reader->next_probe_ns = now + PROMPT + random_below(&reads->random_state, span - 2 * PROMPT);
}

void later_reader_take(struct later_reads *reads, struct later_reader *reader, struct sample sample,
                       const struct unwound_stack *cut, const struct frame_ids *below) {
    uint64_t now = now_ns();
    const struct unwound_frame *cut_frame = frame_at_depth(cut, 0);
    /* When reading has used up its share of the time, an older read serves, if the next one bears it out. */
    bool may_read = reads->credit_ns > 0 && now >= reader->resting_until_ns;
    bool is_read_enough = reader->read_round == reads->round || !may_read;
    struct held_sample held = {sample, is_read_enough ? callers_already_read(reader, cut_frame) : 0,
                               NEW_ARRAY(uint32_t, cut->frames.count + below->count), cut->frames.count};
    for (size_t depth = 0; depth < cut->frames.count; depth++) {
        const struct unwound_frame *frame = frame_at_depth(cut, depth);
        bool repeats = depth && frame->address == frame[1].address && frame->is_return == frame[1].is_return;
        held.frames[depth] = repeats ? held.frames[depth - 1] : intern_frame(reads->stacks, frame);
    }
    ARRAY_EACH (frame, *below)
        held.frames[held.frame_count++] = *frame;
    reader->resume.registers = cut->last_registers;
    reader->resume.is_return = cut_frame->is_return;

    if (!held.callers && may_read) {
        read_thread(reads, reader);
        held.callers = callers_already_read(reader, cut_frame);
        reader->run.samples += !held.callers;
    }
    if (!held.callers) {
        write_held(reads, reader, &held, false);
        return;
    }
    ARRAY_PUSH(reader->held, held);
    reader->run.samples++;
    reader->idle_probes = 0;
    reader->next_sample_ns = reads->clock->origin_ns + sample.time_ns + reads->period_ns + PROMPT / 4;
    plan_probe(reads, reader, now);
    if (!reader->is_active)
        ARRAY_PUSH(reads->active, reader);
    reader->is_active = true;
}

void later_reader_observe(struct later_reads *reads, struct later_reader *reader,
                          const struct unwound_stack *stack) {
    if (reader->run.reads && !(has_same_callers(reader, stack) && has_same_cut_frame(reader, stack)))
        end_run(reads, reader);
}

/* Returns when it next needs attention. */
static uint64_t poll_reader(struct later_reads *reads, struct later_reader *reader, uint64_t now) {
    if (now >= reader->next_probe_ns) {
        if (reader->callers.count && reads->credit_ns > FULL_CREDIT / 2 && reader->read_round != reads->round)
            read_thread(reads, reader);
        plan_probe(reads, reader, now);
        /* One probe between two samples is enough. */
        if (reader->next_sample_ns > now && reader->next_sample_ns < now + 2 * MILLISECOND)
            reader->next_probe_ns = reader->next_sample_ns + PROMPT;
        if (++reader->idle_probes >= MAX_IDLE_PROBES)
            reader->next_probe_ns = NEVER;
    }
    settle(reads, reader, now - LESSER(now, LONGEST_HOLD + TRUSTED_SAMPLES * reads->period_ns));
    bool can_keep_pace = reads->period_ns >= 500 * MICROSECOND && reader->next_sample_ns > now;
    return LESSER(reader->next_probe_ns, can_keep_pace ? reader->next_sample_ns : NEVER);
}

uint64_t later_reads_poll(struct later_reads *reads) {
    uint64_t now = now_ns(), next = NEVER;
    reads->credit_ns = LESSER(reads->credit_ns + (int64_t)(now - reads->credited_at_ns) / 10, FULL_CREDIT);
    reads->credited_at_ns = now;
    size_t kept = 0;
    ARRAY_EACH (each, reads->active) {
        struct later_reader *reader = *each;
        uint64_t wanted = poll_reader(reads, reader, now);
        next = LESSER(next, wanted);
        reader->is_active = wanted != NEVER || reader->held.count;
        if (reader->is_active)
            reads->active.items[kept++] = reader;
    }
    reads->active.count = kept;
    reads->round++;
    /* With little credit, fewer and larger batches let one read serve more samples. */
    return reads->credit_ns < FULL_CREDIT / 4 ? GREATER(next, now + 4 * MILLISECOND) : next;
}

void later_reader_destroy(struct later_reads *reads, struct later_reader *reader) {
    if (!reader)
        return;
    settle(reads, reader, NEVER);
    for (size_t i = 0; i < reads->active.count; i++)
        if (reads->active.items[i] == reader)
            reads->active.items[i] = reads->active.items[--reads->active.count];
    ARRAY_FREE(reader->callers);
    ARRAY_FREE(reader->held);
    ARRAY_FREE(reader->memo);
    ARRAY_FREE(reader->written);
    free(reader);
}
