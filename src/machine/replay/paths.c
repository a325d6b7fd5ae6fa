#include "machine/replay/paths.h"

enum { MAX_LOOKED_AT = 256, MAX_BLOCKS = 48 };

struct block_queue {
    uint64_t starts[MAX_BLOCKS];
    size_t count;
};

static void enqueue(struct block_queue *queue, uint64_t start) {
    for (size_t i = 0; i < queue->count; i++)
        if (queue->starts[i] == start)
            return;
    if (queue->count < MAX_BLOCKS)
        queue->starts[queue->count++] = start;
}

bool path_exists(struct emulator *emulator, uint64_t from, uint64_t to, uint64_t barrier) {
    struct block_queue queue = {{from}, 1};
    unsigned looked_at = 0;
    for (size_t block = 0; block < queue.count; block++) {
        for (uint64_t at = queue.starts[block]; looked_at < MAX_LOOKED_AT; looked_at++) {
            if (at == to)
                return true;
            if (at == barrier)
                break;
            const struct emulated_operation *operation = emulator_operation(emulator, at);
            at += operation->size;
            if (operation->flow == FLOW_BRANCH)
                enqueue(&queue, at);
            if (operation->flow == FLOW_BRANCH || operation->flow == FLOW_JUMP)
                enqueue(&queue, operation->target);
            if (operation->flow != FLOW_NEXT && operation->flow != FLOW_CALL)
                break;
        }
    }
    return false;
}

static int merit(struct emulator *emulator, uint64_t way, uint64_t branch, uint64_t sampled) {
    return 2 * path_exists(emulator, way, branch, 0) + path_exists(emulator, way, sampled, branch);
}

uint64_t path_likely_after(struct emulator *emulator, const struct emulated_operation *branch,
                           uint64_t sampled) {
    uint64_t next = branch->address + branch->size;
    int lead = merit(emulator, branch->target, branch->address, sampled) -
               merit(emulator, next, branch->address, sampled);
    /* Compilers lay code out so that a loop branches back, and the usual case falls through. */
    return lead > 0 || (!lead && branch->target < next) ? branch->target : next;
}
