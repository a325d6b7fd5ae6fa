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
    FLOW_RETURN, /* and then drops `offset` bytes of arguments; with a link register, through `to` */
};

enum move {
    MOVE_NONE,
    MOVE_ADD,   /* to = from + offset */
    MOVE_LOAD,  /* to = *(from + offset) */
    MOVE_STORE, /* *(to + offset) = from */
    MOVE_PUSH,  /* from, which may be NO_REGISTER */
    MOVE_POP,   /* to, likewise */
    MOVE_LEAVE,
    /* The registers of `list` and `pair`, from (from + offset) up. Then from += step. */
    MOVE_LOAD_WORDS,
    MOVE_STORE_WORDS,
    MOVE_ADD_REGISTER, /* to = from + offset * pair[0] */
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
    /* The rest is only for ARM processors. */
    uint16_t list;
    int16_t step;
    int16_t constant_at; /* how far ahead, among the code, the last word that it loads lies; else 0 */
    uint8_t pair[2];
    uint8_t condition;   /* its code plus 1; 0 if it always runs */
    uint8_t block_after; /* Thumb's IT state for the next */
    bool is_system_call;
};

/* See machine/arm/arm_flow.h for what an address holds there. */
static inline uint64_t address_after(const struct instruction *instruction, uint64_t address) {
    bool is_in_block = instruction->condition || instruction->block_after;
    return (is_in_block ? (uint32_t)address : address) + instruction->size +
           ((uint64_t)instruction->block_after << 32);
}

static inline bool may_fall_through(const struct instruction *instruction) {
    return instruction->flow == FLOW_NEXT || instruction->flow == FLOW_BRANCH ||
           instruction->flow == FLOW_CALL || instruction->condition;
}

enum call_kind { CALL_NONE, CALL_DIRECT, CALL_INDIRECT };

struct instruction x86_decode(const struct arch *arch, struct span bytes, uint64_t address);

/* Whether `bytes` end with a call. `end_address` is the address after them. */
enum call_kind x86_call_before(struct span bytes, uint64_t end_address, uint64_t *target);
