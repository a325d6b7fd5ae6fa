/* Finds a function's caller from its code alone, by following it to a return.
 *
 * Whichever way a function leaves, it restores the stack pointer and the preserved registers. So any path
 * from here to a return shows where they are kept now. The path is followed with symbols in place of values,
 * which makes the result hold for every sample at this address. */
#pragma once
#include "machine/code.h"

#define MAX_LOADS 3

/* value = base + offsets[0]; then, `loads` times over, value = *value + the next offset. */
struct derived_value {
    uint16_t base; /* a register as it is now; from MAX_REGISTERS up, some value that cannot be known */
    uint16_t loads;
    int32_t offsets[MAX_LOADS + 1];
};

struct return_path {
    struct derived_value return_address;
    struct derived_value registers[MAX_REGISTERS]; /* as the caller will find them */
};

static inline bool derived_is_known(const struct derived_value *value) {
    return value->base < MAX_REGISTERS;
}

/* False if no return can be reached with a known stack pointer within `max_instructions`. */
bool find_return_path(struct code *code, uint64_t address, bool is_return, size_t max_instructions,
                      struct return_path *path);
/* The same for a function that never returns, on a processor with a link register: by the way from its
 * prologue to here. */
bool find_entry_path(struct code *code, uint64_t address, size_t max_instructions, struct return_path *path);
