#include "record/replay/replayer.h"

#include "base/clock.h"
#include "machine/replay/replay.h"
#include "record/recorder.h"
#include "record/replay/hot_spots.h"
#include "record/replay/live_memory.h"

#define NEAR_CODE ((uint64_t)1 << 33)

enum { MAX_CALLERS = 64, BYTES_OF_NEW_STACK = 12 /* with its frame, roughly */ };

struct replayer {
    struct stack_table *stacks;
    struct stack_memo memo;
    struct hot_spots spots;
    struct replay replay;
    struct live_memory live;
    struct buffer accesses, runs;
    /* Of the sample at hand. */
    const struct code_regions *regions;
    struct stack_memory stack;
    uint8_t live_code[MAX_INSTRUCTION_SIZE];
};

struct replayer *replayer_create(struct stack_table *stacks) {
    struct replayer *replayer = NEW(struct replayer);
    replayer->stacks = stacks;
    return replayer;
}

void replayer_destroy(struct replayer *replayer) {
    if (!replayer)
        return;
    ARRAY_FREE(replayer->memo);
    hot_spots_deinit(&replayer->spots);
    replay_deinit(&replayer->replay);
    live_memory_deinit(&replayer->live);
    buffer_deinit(&replayer->accesses);
    buffer_deinit(&replayer->runs);
    free(replayer);
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size) {
    struct replayer *replayer = context;
    if (!stack_holds(&replayer->stack, address, size))
        return live_memory_read(&replayer->live, address, bytes, size) == size;
    memcpy(bytes, replayer->stack.bytes.bytes + (address - replayer->stack.address), size);
    return true;
}

/* How many of the file's bytes the process still has. */
static size_t unchanged_size(struct replayer *replayer, uint64_t address, struct span code) {
    bool has_our_patches = replayer->regions->aliases; /* which do not change what the code does */
    if (has_our_patches || !live_pages_are_private(replayer->live.pages, address))
        return code.size;
    size_t same = 0, size = live_memory_read(&replayer->live, address, replayer->live_code,
                                             LESSER(code.size, MAX_INSTRUCTION_SIZE));
    while (same < size && code.bytes[same] == replayer->live_code[same])
        same++;
    return same;
}

/* From the file where there is one, since that is what the report will show. */
static struct span code_at(void *context, uint64_t address) {
    struct replayer *replayer = context;
    const struct code_region *region = code_region_at(replayer->regions, address);
    if (!region)
        return (struct span){0};
    if (region->module && region->module->image) {
        struct span code = region->module->code.bytes_at(region->module->code.source, address - region->bias);
        return (struct span){code.bytes, unchanged_size(replayer, address, code)};
    }
    uint8_t *bytes = replayer->live_code;
    return (struct span){bytes, live_memory_read(&replayer->live, address, bytes, MAX_INSTRUCTION_SIZE)};
}

/* A buffer may have been unmapped since the sample. In a 64-bit space, data seldom looks like an address that
 * close to the code. */
static bool may_be_address(void *context, uint64_t address) {
    struct replayer *replayer = context;
    const struct code_regions *regions = replayer->regions;
    size_t below = ARRAY_COUNT_AT_MOST(*regions, address);
    bool is_near_code = (below && address - regions->items[below - 1].start < NEAR_CODE) ||
                        (below < regions->count && regions->items[below].start - address < NEAR_CODE);
    return (is_near_code && address > NEAR_CODE) || live_pages_area(replayer->live.pages, address).is_mapped;
}

static bool is_constant(void *context, uint64_t address) {
    struct memory_area area = live_pages_area(((struct replayer *)context)->live.pages, address);
    return area.is_mapped && !area.is_writable;
}

static bool is_spent(void *context) {
    return live_memory_is_spent(&((struct replayer *)context)->live);
}

static bool run(struct replayer *replayer, const struct process *process, const struct raw_sample *raw,
                const struct unwound_stack *unwound) {
    uint64_t callers[MAX_CALLERS];
    size_t count = 0;
    for (; count < MAX_CALLERS && count + 1 < unwound->frames.count; count++) {
        if (!unwound->frames.items[count + 1].is_return) /* a signal interrupted it */
            break;
        callers[count] = unwound->frames.items[count + 1].address;
    }
    replayer->regions = &process->regions;
    replayer->stack = (struct stack_memory){raw->registers.value[raw->arch->stack_pointer], raw->stack};
    const struct program_memory memory = {read_data,      code_at,  is_constant,
                                          may_be_address, is_spent, replayer};
    live_memory_open(&replayer->live, raw->pid, raw->tid, process->executed_at_ns);
    bool has_run = replay_run(&replayer->replay,
                              &(struct replay_start){raw->arch, &raw->registers, &memory, callers, count});
    live_pages_close(replayer->live.pages);
    return has_run;
}

static uint32_t intern_below(struct replayer *replayer, uint32_t parent, uint64_t address, bool is_return) {
    struct unwound_frame frame = {code_region_at(replayer->regions, address), address,
                                  .is_return = is_return};
    return intern_call(replayer->stacks, parent, intern_frame(replayer->stacks, &frame));
}

static void encode_accesses(struct replayer *replayer) {
    replayer->accesses.count = 0;
    ARRAY_EACH (access, replayer->replay.log.accesses) {
        uint32_t stack = 0;
        for (size_t i = ACCESS_CALLERS; i--;)
            if (access->site.callers[i])
                stack = intern_below(replayer, stack, access->site.callers[i], true);
        access->summary.site = intern_below(replayer, stack, access->site.address, false);
        replayed_access_encode(&access->summary, &replayer->accesses);
    }
}

static void encode_runs(struct replayer *replayer) {
    struct replayed_run run = {0};
    replayer->runs.count = 0;
    ARRAY_EACH (instruction, replayer->replay.executed) {
        const struct code_region *region = code_region_at(replayer->regions, instruction->address);
        struct replayed_run next = {module_write(replayer->stacks->modules, region->owner),
                                    instruction->address - region->bias, instruction->size,
                                    instruction->executions};
        if (next.module == run.module && next.address == run.address + run.size &&
            next.executions == run.executions) {
            run.size += next.size;
            continue;
        }
        if (run.size)
            replayed_run_encode(&run, &replayer->runs);
        run = next;
    }
    replayed_run_encode(&run, &replayer->runs);
}

/* Returns about how many bytes that took. */
static uint64_t write_replay(struct replayer *replayer, const struct sample *sample,
                             const struct unwound_stack *unwound) {
    struct capture_writer *writer = replayer->stacks->modules->writer;
    uint32_t stack = intern_stack(replayer->stacks, unwound, &replayer->memo);
    uint64_t stacks_before = writer->stack_count;
    encode_accesses(replayer);
    encode_runs(replayer);
    capture_write(writer, RECORD_REPLAY,
                  &(struct replay_record){sample->time_ns, sample->lane, stack, replayer->replay.steps,
                                          replayer->replay.flags, buffer_span(&replayer->accesses),
                                          buffer_span(&replayer->runs)});
    return replayer->accesses.count + replayer->runs.count +
           (writer->stack_count - stacks_before + 2) * BYTES_OF_NEW_STACK;
}

void replayer_on_sample(struct replayer *replayer, const struct process *process,
                        const struct raw_sample *raw, const struct sample *sample,
                        const struct unwound_stack *unwound) {
    bool can_replay = raw->state == STATE_USER && unwound->frames.items[0].region;
    if (raw->weight_kind != WEIGHT_CPU_NS ||
        !hot_spots_choose(&replayer->spots, sample->time_ns, raw->tid, can_replay ? unwound : NULL))
        return;
    uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t bytes = run(replayer, process, raw, unwound) ? write_replay(replayer, sample, unwound) : 0;
    hot_spots_charge(&replayer->spots, clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns, bytes);
}
