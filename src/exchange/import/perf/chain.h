/* The user frames that the kernel found by frame pointers. It checks none of them, and passes over the caller
 * of any function that keeps no frame pointer. */
#pragma once
#include "unwind/unwinder.h"

struct addresses {
    uint64_t *items;
    size_t count, capacity;
};

/* `chain` is innermost first, and not empty. The stack ends before the first address that follows no call.
 * Where a direct call shows which function was passed over, that is put back. Returns whether a caller is
 * still missing. */
bool stack_from_chain(const struct code_regions *regions, const struct addresses *chain,
                      struct unwound_stack *stack);
