#include "machine/routine.h"

#include "base/map.h"
#include "machine/arm/arm_flow.h"

static int compare_lengths(const void *left, const void *right) {
    const struct loop *one = left, *other = right;
    int order = ORDER(one->last - one->first, other->last - other->first);
    return order ? order : ORDER(one->first, other->first);
}

/* A jump back to a shared return is no loop. */
static bool can_repeat(const struct routine *routine, struct loop loop) {
    for (uint32_t i = loop.first; i < loop.last; i++) {
        enum flow flow = routine->operations.items[i].flow;
        if (flow != FLOW_NEXT && flow != FLOW_CALL)
            return flow == FLOW_BRANCH || flow == FLOW_JUMP || flow == FLOW_JUMP_COMPUTED;
    }
    return true;
}

static void find_loops(struct routine *routine) {
    AUTO_MAP seen = {0};
    for (uint32_t i = (uint32_t)routine->operations.count; i--;) {
        const struct operation *operation = &routine->operations.items[i];
        uint32_t target = operation->flow == FLOW_BRANCH || operation->flow == FLOW_JUMP
                              ? routine_find(routine, operation->target)
                              : NO_OPERATION;
        if (target != NO_OPERATION)
            routine->operations.items[target].is_target = true;
        struct loop loop = {target, i};
        if (target > i || !can_repeat(routine, loop))
            continue;
        /* A far one is more likely an outer loop's, or a rare path's. */
        uint32_t position = map_id(&seen, loop.first);
        if (position && routine->loops.items[position - 1].last - i <= i - loop.first + 8)
            continue;
        ARRAY_PUSH(routine->loops, loop);
        map_put_id(&seen, loop.first, (uint32_t)routine->loops.count);
    }
    ARRAY_SORT(routine->loops, compare_lengths);
}

void routine_init(const struct arch *arch, struct span bytes, uint64_t address, struct routine *routine) {
    *routine =
        (struct routine){.is_thumb = arch->id == ARCH_ARM && looks_like_thumb(bytes, 0, address, bytes.size)};
    for (size_t at = 0; at < bytes.size;) {
        struct operation operation = decode_operation(arch, (struct span){bytes.bytes + at, bytes.size - at},
                                                      address + at + routine->is_thumb);
        ARRAY_PUSH(routine->operations, operation);
        at += GREATER(operation.size, 1);
    }
    find_loops(routine);
}

void routine_deinit(struct routine *routine) {
    ARRAY_FREE(routine->operations);
    ARRAY_FREE(routine->loops);
}

uint32_t routine_find(const struct routine *routine, uint64_t address) {
    size_t before = ARRAY_COUNT_AT_MOST(routine->operations, address);
    return before && routine->operations.items[before - 1].address == address ? (uint32_t)before - 1
                                                                              : NO_OPERATION;
}

struct loop routine_loop_at(const struct routine *routine, uint32_t index) {
    ARRAY_EACH (loop, routine->loops)
        if (loop->first <= index && index <= loop->last)
            return *loop;
    return (struct loop){0, (uint32_t)routine->operations.count - 1};
}

/* Without -O, hardly a value stays in a register from one statement to the next. */
static size_t count_blocks_that_inherit(const struct routine *routine, uint64_t frame, size_t *block_count) {
    size_t count = 0;
    uint64_t defined = UINT64_MAX;
    ARRAY_EACH (operation, routine->operations) {
        frame |= operation->sets_frame ? operation->reads | operation->writes : 0;
        *block_count += operation->is_target;
        defined = operation->is_target ? frame : defined;
        bool may_only_clear = !(operation->reads & ~operation->writes);
        bool inherits = operation->reads & ~defined && !may_only_clear;
        count += inherits;
        defined = inherits || operation->flow == FLOW_CALL ? UINT64_MAX : defined | operation->writes;
    }
    return count;
}

bool routine_is_unoptimized(const struct routine *routine) {
    size_t in_frame = 0, spills = 0, spare = 0, blocks = 0, count = routine->operations.count;
    bool has_frame = false;
    for (size_t i = 0; i < count; i++) {
        const struct operation *operation = &routine->operations.items[i];
        has_frame |= i < 4 && operation->sets_frame;
        in_frame += operation->uses_frame;
        spills += operation->uses_frame && operation->stores;
        spare += operation->uses_spare_registers;
    }
    size_t inheriting = count_blocks_that_inherit(routine, 0, &blocks);
    if (blocks < 4)
        return has_frame && spills && 5 * in_frame >= count && !spare && inheriting <= 1;
    return has_frame && spills && 7 * in_frame >= count && 3 * inheriting <= blocks;
}

/* A frame pointer is rare there, and optimized code uses the stack more, for arguments and saved registers.
 * So it takes stronger signs. */
bool routine_is_unoptimized_for_windows(const struct routine *routine) {
    size_t reloads = 0, spills = 0, spare = 0, blocks = 0, count = routine->operations.count;
    uint64_t frame = 0;
    bool has_frame_pointer = false;
    ARRAY_EACH (operation, routine->operations) {
        has_frame_pointer |=
            operation->sets_frame || (operation->stack_registers & (operation->stack_registers - 1));
        frame |= operation->stack_registers;
        bool is_in_frame = operation->stack_registers || (has_frame_pointer && operation->uses_frame);
        reloads += is_in_frame && operation->loads;
        spills += is_in_frame && operation->stores;
        spare += operation->uses_spare_registers;
    }
    size_t inheriting = count_blocks_that_inherit(routine, frame, &blocks);
    return routine_is_unoptimized(routine) || (spills && reloads >= 4 && 5 * reloads >= count && !spare &&
                                               (blocks < 4 ? !inheriting : 6 * inheriting <= blocks));
}
