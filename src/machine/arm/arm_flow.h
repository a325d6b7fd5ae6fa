/* Decodes where ARM, Thumb and AArch64 instructions go, and what they do to the stack, from their bits. The
 * recorder for a board has no room for a disassembler. Of anything else only the register that it changes is
 * worked out, roughly. */
#pragma once
#include "machine/instruction.h"

enum { ARM_SP = 13, ARM_LR = 14, ARM_PC = 15, ARM_ALWAYS = 14 };

/* The address of Thumb code is odd, as in a pointer to it. Within an IT block, the block's state is above
 * bit 32. */
struct instruction thumb_decode(struct span bytes, uint64_t address);
struct instruction arm_decode(struct span bytes, uint64_t address);
struct instruction aarch64_decode(struct span bytes, uint64_t address);

/* Whether `bytes` end with a call, in that instruction set. */
enum call_kind arm_call_before(const struct arch *arch, struct span bytes, uint64_t end_address,
                               uint64_t *target);

/* Nothing in a sample or a stripped file says which of the two instruction sets an address is in. This judges
 * by the words within `reach` bytes of `at`, which is at that address. */
bool looks_like_thumb(struct span bytes, size_t at, uint64_t address, size_t reach);

/* The rest is for the decoders. */

static inline uint32_t field(uint32_t word, unsigned lowest, unsigned count) {
    return word >> lowest & ((1U << count) - 1);
}

static inline int32_t signed_field(uint32_t word, unsigned lowest, unsigned count) {
    return (int32_t)(word << (32 - lowest - count)) >> (32 - count);
}

static inline void set_constant(struct instruction *instruction, uint32_t to, uint32_t constant) {
    instruction->clobbered = 1U << to;
    instruction->is_assignment = true;
    instruction->assigned_to = (uint8_t)to;
    instruction->assigned_from = NO_REGISTER;
    instruction->assigned_constant = constant;
}

static inline void set_sum(struct instruction *instruction, uint32_t to, uint32_t from, int32_t offset) {
    instruction->move = MOVE_ADD;
    instruction->to = (uint8_t)to;
    instruction->from = (uint8_t)from;
    instruction->offset = offset;
}

/* `step` is added to the base afterwards. */
static inline void set_transfer(struct instruction *instruction, bool loads, uint32_t base, int32_t offset,
                                int32_t step) {
    instruction->move = loads ? MOVE_LOAD_WORDS : MOVE_STORE_WORDS;
    instruction->from = (uint8_t)base;
    instruction->offset = offset;
    instruction->step = (int16_t)step;
    instruction->pair[0] = instruction->pair[1] = NO_REGISTER;
}

static inline void set_jump(struct instruction *instruction, enum flow flow, uint64_t target) {
    instruction->flow = (uint8_t)flow;
    instruction->target = target;
}

static inline void set_return(struct instruction *instruction, uint32_t through) {
    instruction->flow = FLOW_RETURN;
    instruction->to = (uint8_t)through;
}

/* These are the same in ARM and Thumb. */
void arm_set_call(struct instruction *instruction, uint32_t target);
void arm_set_exchange(struct instruction *instruction, uint32_t through);
void arm_set_list(struct instruction *instruction, uint32_t word);
/* By the bits P, U and W. `second` may be NO_REGISTER. */
struct indexing {
    bool is_before, adds, writes_back;
    uint32_t distance;
};
void arm_set_words(struct instruction *instruction, bool loads, uint32_t base, struct indexing indexing,
                   uint32_t first, uint32_t second);
void arm_set_coprocessor(struct instruction *instruction, uint32_t word);
