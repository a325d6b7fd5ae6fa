/* Registers, stack bytes and modules in; frames and a reason for stopping out. It does no I/O.
 *
 * Each step tries CFI, then following the code to its return, then the frame pointer, then a scan. Every
 * return address must follow a call, and without CFI that call must be able to reach the frame below.
 * When nothing passes, the stack is cut: that is better than a wrong caller. */
#pragma once
#include "base/stack_status.h"
#include "unwind/module.h"

#define MAX_STACK_DEPTH 65536

/* An executable mapping. Its start comes first, as the key for sorting. */
struct code_region {
    uint64_t start, end;
    uint64_t bias;                /* an address in the process, less the same in the module */
    struct unwind_module *module; /* NULL if its code cannot be read */
    void *owner;                  /* the caller's own */
};

/* Timing a function puts addresses of the agent's in place of the program's. */
struct address_aliases {
    uint64_t (*meaning_of)(void *table, uint64_t address); /* 0 for any other */
    void *table;
};

struct code_regions {
    struct code_region *items; /* sorted, and not overlapping */
    size_t count, capacity;
    const struct address_aliases *aliases; /* may be NULL */
};

struct unwound_frame {
    const struct code_region *region; /* NULL outside any, which only the innermost frame can be */
    uint64_t address;                 /* in the process */
    uint64_t stack_pointer;
    uint64_t function_start; /* in the module; 0 if unknown */
    bool is_return;
};

struct unwind_start {
    const struct arch *arch;
    const struct code_regions *regions;
    struct stack_memory *stack;
    struct registers registers;
    bool is_return; /* the program counter is a return address, as when an earlier walk goes on */
    /* The stack was not copied at one moment, so every call is checked against the frame below. */
    bool is_strict;
    unsigned banned_repairs;
};

struct unwound_stack {
    ARRAY(struct unwound_frame) frames; /* innermost first; never empty. Reused from walk to walk. */
    enum stack_end end;
    unsigned repairs;
    struct registers last_registers; /* those of the last frame, from which a walk can go on */
};

const struct code_region *code_region_at(const struct code_regions *regions, uint64_t address);

void unwind(const struct unwind_start *start, struct unwound_stack *result);
/* Where the stack was cut for want of a region: the address that none holds. Else 0. */
uint64_t unplaced_address(const struct unwind_start *start, const struct unwound_stack *result);
