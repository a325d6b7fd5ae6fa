/* One function's instructions, with its loops. */
#pragma once
#include "machine/operation.h"

/* From a backward branch's target to that branch, by index. Branches to one target are one loop. */
struct loop {
    uint32_t first, last;
};

struct routine {
    ARRAY(struct operation) operations; /* ascending; an undecodable byte is one, with a size of 0 */
    ARRAY(struct loop) loops;           /* the shortest first */
    bool is_thumb;
};

void routine_init(const struct arch *arch, struct span bytes, uint64_t address, struct routine *routine);
void routine_deinit(struct routine *routine);

#define NO_OPERATION UINT32_MAX
/* The index of the one that starts there. */
uint32_t routine_find(const struct routine *routine, uint64_t address);
/* The innermost loop, or else the whole routine. */
struct loop routine_loop_at(const struct routine *routine, uint32_t index);
/* Whether its variables all live in the frame, as without -O. */
bool routine_is_unoptimized(const struct routine *routine);
bool routine_is_unoptimized_for_windows(const struct routine *routine);
