/* Shared memory for `--stage FUNCTION`. An agent says which modules its process has loaded, and waits while
 * the recorder, which has the symbols and the decoder, works out the patches. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOOKS_MAGIC 0x316b6f6f68776f6cU /* changes with the layout */

enum {
    MOST_TIMED_NAMES = 64,
    TIMED_NAME_SIZE = 252,
    MOST_ASKED_MODULES = 256,
    MOST_PATCHES = 512,
    HOOK_WINDOWS = 8,
    ALIAS_COUNT = 1 << 17,
    ALIAS_PROBES = 32,
    JUMP_SIZE = 5,
    MOST_MOVED_CODE = 232,
    MOST_MOVED_INSTRUCTIONS = 48,
};

enum hook_role {
    HOOK_TIMES,
    HOOK_TIMES_PIECE, /* what the compiler split off a function, to be called by it or by its inlined start */
    HOOK_SEES_LOADS,
    HOOK_SEES_LONGJMP,
    HOOK_SHOWS_CALLER, /* to dlopen and its kind, which go by their return address */
};

/* Where a patched function jumps to. */
struct trampoline {
    uint64_t enter;  /* the agent's routine */
    uint64_t resume; /* the first instruction that was not moved */
    uint8_t role, name;
    bool is_interposed; /* the program's calls come through the agent */
    uint8_t spare[5];
    uint8_t code[MOST_MOVED_CODE]; /* calls `enter`, runs the moved instructions, and goes to `resume` */
};

struct moved_instruction {
    uint8_t from, to; /* offsets in the function and in the trampoline's code */
};

struct patch {
    uint64_t address;
    uint16_t module; /* in the question */
    uint8_t role, name;
    uint8_t moved_size;
    uint8_t lead; /* if not 0, the jump lies in the padding so far before, and a short one leads there */
    uint8_t distance_count, instruction_count;
    uint8_t replaced[JUMP_SIZE], replaced_at_lead[JUMP_SIZE];
    uint8_t code[MOST_MOVED_CODE];
    /* Offsets in `code` of 32-bit distances, which hold as if the code were at `address`. */
    uint8_t distances[MOST_MOVED_INSTRUCTIONS];
    struct moved_instruction instructions[MOST_MOVED_INSTRUCTIONS];
};

enum window_state { WINDOW_IDLE, WINDOW_ASKED, WINDOW_ANSWERED };

struct hook_window {
    int32_t pid;    /* of its user; 0 while it is free */
    uint32_t state; /* a futex */
    uint32_t module_count, patch_count;
    bool ends_start; /* these are the last of the modules with which the process starts */
    uint64_t modules[MOST_ASKED_MODULES]; /* an address in the code of each */
    struct patch patches[MOST_PATCHES];   /* by module; their addresses are those in the process */
};

enum hook_problem {
    HOOK_NOT_PATCHED,
    HOOK_NOT_TIMED,
    HOOK_END_UNSEEN,
    HOOK_ENDED_EARLY,
    HOOK_PROBLEMS,
};

/* An address in a trampoline or a return stub, and the one in the program that it stands for. All processes
 * share the table, so that it still serves when one has gone. */
struct alias {
    uint64_t address, meaning;
};

struct hook_desk {
    uint64_t magic;
    int32_t recorder;
    uint32_t doorbell; /* a futex */
    uint32_t is_closed, name_count;
    uint32_t unanswered_count, has_shadow_stack, cannot_see_loads;
    uint32_t problems[MOST_TIMED_NAMES][HOOK_PROBLEMS];
    char names[MOST_TIMED_NAMES][TIMED_NAME_SIZE];
    struct hook_window windows[HOOK_WINDOWS];
    struct alias aliases[ALIAS_COUNT];
};

static inline struct alias *alias_at(struct hook_desk *desk, uint64_t address, unsigned probe) {
    return &desk->aliases[((address * 0x9e3779b97f4a7c15U >> 40) + probe) % ALIAS_COUNT];
}
