#include "record/stack_owners.h"

enum { GRANULE_BITS = 16, FARTHEST = 1 << GRANULE_BITS, MOST_SEARCHED = 4096, MOST_GRANULES = 8192 };

void stack_owners_note(struct thread *thread, const struct unwound_stack *stack) {
    struct map *owners = &thread->process->stack_owners;
    thread->waited_at = stack->frames.items[0].stack_pointer;
    thread->stack_top =
        LESSER(stack->frames.items[stack->frames.count - 1].stack_pointer, thread->waited_at + FARTHEST);
    if (owners->count > MOST_GRANULES)
        map_deinit(owners);
    map_put_id(owners, thread->waited_at >> GRANULE_BITS, (uint32_t)thread->lane.tid);
    map_put_id(owners, thread->stack_top >> GRANULE_BITS, (uint32_t)thread->lane.tid);
}

struct search {
    const struct tasks *tasks;
    const struct thread *worker, *owner;
    uint64_t distance;
};

static void try_address(struct search *search, uint64_t address) {
    uint32_t tid = map_id(&search->worker->process->stack_owners, address >> GRANULE_BITS);
    const struct thread *owner =
        tid && tid != search->worker->lane.tid ? map_pointer(&search->tasks->threads, tid) : NULL;
    if (owner && address < owner->stack_top && address - owner->waited_at < search->distance) {
        search->distance = address - owner->waited_at;
        search->owner = owner;
    }
}

uint32_t stack_owners_find(const struct tasks *tasks, const struct thread *thread,
                           const struct raw_sample *raw, size_t used) {
    /* With only one other thread there is no doubt. */
    if (thread->process->living_count < 3 || lane_is_first(&thread->lane))
        return 0;
    struct search search = {tasks, thread, .distance = FARTHEST};
    for (unsigned number = 0; number < raw->arch->register_count; number++)
        try_address(&search, raw->registers.value[number]);
    struct cursor words = cursor_over((struct span){raw->stack.bytes, LESSER(used, MOST_SEARCHED)});
    while (words.left >= raw->arch->word_size) {
        uint64_t word = raw->arch->word_size == 8 ? cursor_u64(&words) : cursor_u32(&words);
        if (word >= FARTHEST)
            try_address(&search, word);
    }
    return search.owner ? (uint32_t)search.owner->lane.id : 0;
}
