/* An instruction, reduced to what following a function needs: where control goes next, and how whole words
 * move between registers and the stack. Nothing here depends on the processor. */
#pragma once
#include "arch/arch.h"
#include "base/cursor.h"

#define MAX_INSTRUCTION_SIZE 15
#define NO_REGISTER 0xff

enum flow {
    FLOW_STOP, /* traps, or cannot be decoded */
    FLOW_NEXT,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_JUMP_COMPUTED,
    FLOW_JUMP_IMPORTED, /* through one fixed slot, as in a PLT stub */
    FLOW_CALL,
    FLOW_RETURN, /* and then drops `offset` bytes of arguments */
};

enum move {
    MOVE_NONE,
    MOVE_ADD,   /* to = from + offset */
    MOVE_LOAD,  /* to = *(from + offset) */
    MOVE_STORE, /* *(to + offset) = from */
    MOVE_PUSH,  /* from, which may be NO_REGISTER */
    MOVE_POP,   /* to, likewise */
    MOVE_LEAVE,
};

struct instruction {
    uint64_t target;    /* of a branch, jump or direct call; the slot of an imported jump; else 0 */
    int32_t offset;     /* see above */
    uint32_t clobbered; /* registers that it changes other than by `move` */
    uint8_t size, flow, move, to, from;
    bool is_padding;
    /* It sets at least 32 bits of a register, from another or (with NO_REGISTER) to a constant. */
    bool is_assignment;
    uint8_t assigned_to, assigned_from;
    uint32_t assigned_constant;
};

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

struct instruction x86_decode(const struct arch *arch, struct span bytes, uint64_t address);

/* Whether `bytes` end with a call. `end_address` is the address after them. */
enum call_kind x86_call_before(struct span bytes, uint64_t end_address, uint64_t *target);
