#include "exchange/import/perf/stacks.h"

enum { USUAL_CHAIN_LIMIT = 127 };

void perf_stacks_deinit(struct perf_stacks *stacks) {
    kernel_frames_deinit(&stacks->kernel_frames);
    ARRAY_FREE(stacks->user.frames);
    ARRAY_FREE(stacks->kernel_chain);
    ARRAY_FREE(stacks->user_chain);
}

/* Returns how many addresses the kernel gave. */
static size_t split_chain(struct perf_stacks *stacks, const struct perf_sample *from,
                          enum thread_state state) {
    struct addresses *own = state == STATE_KERNEL ? &stacks->kernel_chain : &stacks->user_chain, *part = own;
    size_t count = 0;
    stacks->kernel_chain.count = stacks->user_chain.count = 0;
    for (struct cursor cursor = perf_cursor(stacks->tasks->binaries.facts, from->chain); cursor.left;) {
        uint64_t address = cursor_u64(&cursor);
        count += address < PERF_CONTEXT_MAX;
        if (address >= PERF_CONTEXT_MAX)
            part = address == PERF_CONTEXT_USER     ? &stacks->user_chain
                   : address == PERF_CONTEXT_KERNEL ? &stacks->kernel_chain
                                                    : NULL;
        else if (part)
            ARRAY_PUSH(*part, address);
    }
    if (!own->count)
        ARRAY_PUSH(*own, from->address);
    return count;
}

/* In the form that kernel_frames_below takes. */
static struct span kernel_chain_now(struct perf_stacks *stacks) {
    struct perf_tasks *tasks = stacks->tasks;
    struct addresses *chain = &stacks->kernel_chain;
    if (!stacks->kernel_frames.kernel)
        stacks->kernel_frames.kernel =
            perf_kernel_module(&tasks->kernel, tasks->binaries.facts, tasks->binaries.importer);
    if (!tasks->kernel.has_names)
        return (struct span){0};
    ARRAY_PUSH(*chain, 0);
    for (size_t i = chain->count; --i;)
        chain->items[i] = perf_kernel_address(&tasks->kernel, chain->items[i - 1]);
    chain->items[0] = PERF_CONTEXT_KERNEL;
    return (struct span){(const uint8_t *)chain->items, chain->count * sizeof *chain->items};
}

/* A precise event's address is a little earlier than its registers. */
static void prefer_sampled_address(struct unwound_frame *frame, uint64_t address) {
    const struct code_region *region = frame->region;
    if (address != frame->address && frame->function_start && address >= region->start &&
        address < region->end &&
        unwind_module_site(region->module, address - region->bias, false)->function_start ==
            frame->function_start)
        frame->address = address;
}

static bool unwind_copy(struct perf_stacks *stacks, const struct perf_process *process,
                        const struct perf_sample *from) {
    struct unwind_start start = {process->arch, &process->regions};
    if (!process->arch || !perf_copies_stacks(from->source) ||
        !perf_user_registers(stacks->tasks->binaries.facts, from, process->arch, &start.registers))
        return false;
    struct stack_memory memory = {start.registers.value[process->arch->stack_pointer], from->stack};
    start.stack = &memory;
    unwind(&start, &stacks->user);
    prefer_sampled_address(stacks->user.frames.items, from->address);
    return true;
}

/* Leaves no frames if nothing is known of the user's side. */
static void find_user_stack(struct perf_stacks *stacks, const struct perf_process *process,
                            const struct perf_sample *from, size_t chain_length) {
    struct unwound_stack *user = &stacks->user;
    if (unwind_copy(stacks, process, from))
        return;
    bool has_chain = from->source->sample_type & PERF_SAMPLE_CALLCHAIN && !perf_copies_stacks(from->source);
    user->frames.count = user->repairs = 0;
    bool lacks_caller =
        stacks->user_chain.count && stack_from_chain(&process->regions, &stacks->user_chain, user);
    stacks->chain_count += has_chain;
    stacks->gapped_count += has_chain && lacks_caller;
    if (has_chain)
        user->end = chain_length >= USUAL_CHAIN_LIMIT && chain_length <= USUAL_CHAIN_LIMIT + 1 &&
                            user->frames.count >= stacks->user_chain.count
                        ? END_TOO_DEEP
                        : END_THREAD_ENTRY;
    else if (!perf_copies_stacks(from->source))
        user->end = END_NOT_RECORDED;
    else /* a thread of the kernel's own has no registers */
        user->end = from->registers.size ? END_UNKNOWN_CODE : END_THREAD_ENTRY;
}

void perf_find_stack(struct perf_stacks *stacks, struct perf_thread *thread, const struct perf_sample *from,
                     struct sample *sample) {
    struct stack_table *table = stacks->kernel_frames.stacks;
    struct perf_process *process = thread->process;
    struct unwound_stack *user = &stacks->user;
    find_user_stack(stacks, process, from, split_chain(stacks, from, sample->state));
    const struct code_region *region = user->frames.count ? user->frames.items[0].region : NULL;
    /* While the kernel loads a program, the registers are still those of the one before. */
    process->is_loading &= sample->state == STATE_KERNEL && !region;
    sample->end = process->is_loading ? END_IN_EXEC : (uint8_t)user->end;
    sample->repairs = (uint8_t)user->repairs;
    sample->stack = process->is_loading ? 0 : intern_stack(table, user, &thread->memo);
    if (sample->state != STATE_KERNEL)
        return;
    stacks->kernel_count++;

    const struct frame_ids *below = kernel_frames_below(
        &stacks->kernel_frames, region ? kernel_entry_frame(&stacks->kernel_frames, user, NULL) : 0,
        kernel_chain_now(stacks));
    ARRAY_EACH (frame, *below)
        sample->stack = intern_call(table, sample->stack, *frame);
}
