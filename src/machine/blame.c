#include "machine/blame.h"

enum { MOST_PASSED = 6, NEIGHBOURS = 4, FEWEST_HITS = 8, SHORT_LOOP = 16, NEARBY = 24 };

static uint64_t hits_between(const uint32_t *hits, uint32_t first, uint32_t last) {
    uint64_t sum = 0;
    while (first <= last)
        sum += hits[first++];
    return sum;
}

static bool falls_through(const struct operation *operation) {
    return operation->flow == FLOW_NEXT || operation->flow == FLOW_BRANCH || operation->flow == FLOW_CALL;
}

static bool can_stall(const struct operation *operation) {
    return (operation->loads && !operation->uses_stack) || operation->kind == OPERATION_SLOW ||
           operation->kind == OPERATION_ATOMIC;
}

/* Padding after a jump never runs. In a PLT it would lead into another function's stub. */
static bool is_fallen_into(const struct operation *operations, uint32_t index) {
    while (index && operations[index - 1].is_padding && !operations[index - 1].is_target)
        index--;
    return index && falls_through(&operations[index - 1]);
}

/* Of several ways here, the loop's own is the likeliest, and otherwise the one with the most samples before
 * it. */
static uint32_t predecessor(const struct routine *routine, const uint32_t *hits, uint32_t index) {
    const struct operation *operations = routine->operations.items;
    uint32_t best = is_fallen_into(operations, index) ? index - 1 : NO_OPERATION;
    if (!operations[index].is_target)
        return best;
    struct loop loop = routine_loop_at(routine, index);
    /* Where two arms of a loop meet, a jump is not what anything waits for. */
    bool has_busy_rival = operations[loop.last].flow == FLOW_JUMP && best != NO_OPERATION &&
                          can_stall(&operations[best]) &&
                          hits_between(hits, best - LESSER(best, NEIGHBOURS), best);
    if (loop.first == index && operations[loop.last].target == operations[index].address)
        return has_busy_rival ? best : loop.last;
    uint64_t most = best == NO_OPERATION || operations[best].is_padding
                        ? 0
                        : 1 + hits_between(hits, best - LESSER(best, NEIGHBOURS), best);
    for (uint32_t i = 0; i < routine->operations.count; i++) {
        bool leads_here =
            operations[i].flow != FLOW_CALL && operations[i].target == operations[index].address;
        uint64_t score = leads_here ? 1 + hits_between(hits, i - LESSER(i, NEIGHBOURS), i) : 0;
        best = score > most ? i : best;
        most = GREATER(most, score);
    }
    return best;
}

static bool is_quick(const struct operation *operation) {
    return !can_stall(operation) && operation->flow != FLOW_CALL &&
           (operation->kind == OPERATION_INTEGER || operation->kind == OPERATION_BRANCH ||
            operation->is_padding || operation->kind == OPERATION_MOVE);
}

/* A quick instruction cannot be what a large part of its loop waits for. */
static bool stands_out(const struct routine *routine, const uint32_t *hits, uint32_t index) {
    struct loop loop = routine_loop_at(routine, index);
    uint64_t all = hits[index] >= FEWEST_HITS ? hits_between(hits, loop.first, loop.last) : UINT32_MAX;
    return (uint64_t)hits[index] * LESSER(loop.last - loop.first + 1, 20) >= 3 * all;
}

uint32_t find_culprit(const struct routine *routine, const uint32_t *hits, uint32_t index) {
    const struct operation *operations = routine->operations.items;
    /* A repeated instruction is interrupted in the middle. */
    uint32_t before =
        operations[index].kind == OPERATION_BLOCK_COPY ? index : predecessor(routine, hits, index);
    if (before == NO_OPERATION || operations[before].flow == FLOW_CALL)
        return before == NO_OPERATION ? index : before;
    /* A comparison and its branch run as one. */
    int reach = stands_out(routine, hits, index) ? MOST_PASSED : operations[before].flow == FLOW_BRANCH;
    uint64_t needed = operations[before].reads;
    for (uint32_t at = before;
         reach-- && is_quick(&operations[at]) && (at == before || !operations[at].stores);) {
        if ((at = predecessor(routine, hits, at)) == NO_OPERATION)
            break;
        if (can_stall(&operations[at]) && operations[at].writes & needed)
            return at;
        if (operations[at].writes & needed)
            needed = (needed & ~operations[at].writes) | operations[at].reads;
    }
    return before;
}

struct mix {
    unsigned kinds[OPERATION_BLOCK_COPY + 1];
    unsigned loads, stores, copies, calls;
    uint16_t vector_bits, move_bits;
};

static struct mix mix_of(const struct routine *routine, struct loop loop) {
    struct mix mix = {0};
    uint64_t loaded = 0;
    for (const struct operation *each = routine->operations.items + loop.first;
         each <= routine->operations.items + loop.last; each++) {
        bool is_move = each->kind == OPERATION_MOVE, is_data = !each->uses_stack;
        mix.kinds[each->kind]++;
        mix.loads += each->loads && is_data;
        mix.stores += each->stores && is_data;
        mix.copies += is_move && each->stores && is_data && each->reads & loaded;
        mix.calls += each->flow == FLOW_CALL;
        loaded = is_move && each->loads && is_data ? loaded | each->writes : loaded & ~each->writes;
        mix.vector_bits =
            each->kind == OPERATION_VECTOR ? GREATER(mix.vector_bits, each->vector_bits) : mix.vector_bits;
        mix.move_bits = is_move ? GREATER(mix.move_bits, each->vector_bits) : mix.move_bits;
    }
    return mix;
}

struct work work_of_loop(const struct routine *routine, struct loop loop) {
    struct mix mix = mix_of(routine, loop);
    unsigned vector = mix.kinds[OPERATION_VECTOR], scalar = mix.kinds[OPERATION_SCALAR],
             integer = mix.kinds[OPERATION_INTEGER];
    if (mix.kinds[OPERATION_PAUSE] && (loop.last - loop.first < 4 * SHORT_LOOP))
        return (struct work){WORK_SPIN};
    if (vector && vector >= scalar && 5 * vector >= integer)
        return (struct work){WORK_VECTOR, mix.vector_bits};
    bool only_moves = mix.stores && !vector && !scalar && !mix.calls && !mix.kinds[OPERATION_SLOW] &&
                      integer <= 2 + 2 * mix.stores;
    if (only_moves && 4 * mix.copies >= 3 * mix.stores && 4 * mix.copies >= 3 * mix.loads)
        return (struct work){WORK_COPY, mix.move_bits};
    return (struct work){only_moves && !mix.loads && mix.move_bits ? WORK_FILL : WORK_SCALAR};
}

struct work work_of_operation(const struct routine *routine, uint32_t index, struct work of_loop) {
    enum operation_kind kind = routine->operations.items[index].kind;
    if (kind == OPERATION_PAUSE || of_loop.kind == WORK_SPIN)
        return (struct work){WORK_SPIN};
    /* A long loop may hold a vector part and a scalar one. */
    struct loop loop = routine_loop_at(routine, index);
    if (loop.last - loop.first > 4 * NEARBY && (of_loop.kind == WORK_SCALAR || of_loop.kind == WORK_VECTOR)) {
        struct work nearby = work_of_loop(routine, (struct loop){GREATER(loop.first + NEARBY, index) - NEARBY,
                                                                 LESSER(loop.last, index + NEARBY)});
        of_loop = nearby.kind == WORK_SCALAR || nearby.kind == WORK_VECTOR ? nearby : of_loop;
    }
    return kind == OPERATION_SLOW         ? (struct work){WORK_SLOW, of_loop.vector_bits}
           : kind == OPERATION_ATOMIC     ? (struct work){WORK_ATOMIC}
           : kind == OPERATION_BLOCK_COPY ? (struct work){WORK_COPY}
                                          : of_loop;
}

bool is_paced_by_slow(const struct routine *routine, struct loop loop) {
    const struct operation *operations = routine->operations.items;
    uint32_t length = loop.last - loop.first + 1;
    if (length > NEARBY || operations[loop.last].target != operations[loop.first].address ||
        mix_of(routine, loop).calls)
        return false;
    for (uint32_t slow = loop.first; slow < loop.last; slow++) {
        uint64_t dependent = operations[slow].kind == OPERATION_SLOW ? operations[slow].writes : 0;
        for (uint32_t step = 1; dependent && step < length; step++) {
            const struct operation *next = &operations[loop.first + (slow - loop.first + step) % length];
            dependent = next->reads & dependent ? dependent | next->writes : dependent & ~next->writes;
        }
        if (dependent & operations[slow].reads)
            return true;
    }
    return false;
}
