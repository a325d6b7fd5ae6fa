#include "machine/arm/arm_flow.h"

enum { CHANGED_BY_CALLS = 0xf | 1 << 12 | 1 << ARM_LR, IP = 12 };

void arm_set_call(struct instruction *instruction, uint32_t target) {
    set_jump(instruction, FLOW_CALL, target);
    instruction->clobbered = CHANGED_BY_CALLS;
}

/* Stubs and veneers jump through ip. */
void arm_set_exchange(struct instruction *instruction, uint32_t through) {
    if (through == ARM_LR)
        set_return(instruction, ARM_LR);
    else
        instruction->flow = through == IP || through == ARM_PC ? FLOW_JUMP_IMPORTED : FLOW_JUMP_COMPUTED;
}

void arm_set_list(struct instruction *instruction, uint32_t word) {
    bool is_before = field(word, 24, 1), adds = field(word, 23, 1), loads = field(word, 20, 1);
    int32_t size = 4 * __builtin_popcount(field(word, 0, 16));
    set_transfer(instruction, loads, field(word, 16, 4), (adds ? 0 : -size) + (is_before == adds ? 4 : 0),
                 !field(word, 21, 1) ? 0
                 : adds              ? size
                                     : -size);
    instruction->list = (uint16_t)word;
    if (loads && field(word, ARM_PC, 1))
        set_return(instruction, ARM_PC);
}

void arm_set_words(struct instruction *instruction, bool loads, uint32_t base, struct indexing indexing,
                   uint32_t first, uint32_t second) {
    int32_t distance = indexing.adds ? (int32_t)indexing.distance : -(int32_t)indexing.distance;
    if (loads && first == ARM_PC && base != ARM_SP) {
        instruction->flow = base == IP || base == ARM_PC ? FLOW_JUMP_IMPORTED : FLOW_JUMP_COMPUTED;
    } else if (base == ARM_PC) {
        instruction->clobbered = 1U << first | (second == NO_REGISTER ? 0 : 1U << second);
        instruction->constant_at = (int16_t)distance;
    } else {
        set_transfer(instruction, loads, base, indexing.is_before ? distance : 0,
                     indexing.writes_back ? distance : 0);
        instruction->pair[0] = (uint8_t)first;
        instruction->pair[1] = (uint8_t)second;
        if (loads && first == ARM_PC)
            set_return(instruction, ARM_PC);
    }
}

/* Floating point, and the thread pointer. */
void arm_set_coprocessor(struct instruction *instruction, uint32_t word) {
    uint32_t base = field(word, 16, 4);
    int32_t distance = (int32_t)field(word, 0, 8) * (field(word, 23, 1) ? 4 : -4);
    if ((word & 0x0ff00000) == 0x0c500000)
        instruction->clobbered = 1U << base | 1U << field(word, 12, 4);
    else if ((word & 0x0f100010) == 0x0e100010)
        instruction->clobbered = 1U << field(word, 12, 4);
    else if ((word & 0x0e200000) == 0x0c200000)
        set_sum(instruction, base, base, distance);
    else if ((word & 0x0f3f0000) == 0x0d1f0000)
        instruction->constant_at = (int16_t)(distance + (field(word, 8, 1) ? 4 : 0));
}

static struct indexing indexing_of(uint32_t word, uint32_t distance) {
    return (struct indexing){field(word, 24, 1), field(word, 23, 1),
                             !field(word, 24, 1) || field(word, 21, 1), distance};
}

static void decode_load_or_store(uint32_t word, struct instruction *instruction) {
    uint32_t base = field(word, 16, 4), first = field(word, 12, 4);
    bool loads = field(word, 20, 1),
         is_of_word = field(word, 26, 1) && !field(word, 22, 1) && !field(word, 25, 1);
    bool is_of_pair = (word & 0x0e500040) == 0x00400040;
    struct indexing indexing =
        indexing_of(word, is_of_word ? field(word, 0, 12) : field(word, 8, 4) << 4 | field(word, 0, 4));
    if (is_of_word)
        arm_set_words(instruction, loads, base, indexing, first, NO_REGISTER);
    else if (is_of_pair)
        arm_set_words(instruction, !field(word, 5, 1), base, indexing, first & 14, first | 1);
    else if (loads && first == ARM_PC)
        instruction->flow = FLOW_JUMP_COMPUTED;
    else
        instruction->clobbered = (loads ? 1U << first : 0) | (indexing.writes_back ? 1U << base : 0) |
                                 ((word & 0x0e100060) == 0x40 ? 3U << first : 0);
}

static void decode_arithmetic(uint32_t word, struct instruction *instruction) {
    enum { SUBTRACT = 2, ADD = 4, MOVE = 13 };
    uint32_t code = field(word, 21, 4), to = field(word, 12, 4), from = field(word, 16, 4),
             turn = 2 * field(word, 8, 4);
    uint32_t constant = field(word, 0, 8) >> turn | field(word, 0, 8) << (32 - turn) % 32;
    bool has_constant = field(word, 25, 1), copies = code == MOVE && !has_constant && !field(word, 4, 8);
    if (code >> 2 == 2) /* comparisons, and in their gaps movw, movt, clz and hints */
        instruction->clobbered = field(word, 20, 1)                   ? 0
                                 : !has_constant && field(word, 7, 1) ? 1U << from
                                                                      : 1U << to;
    else if (to == ARM_PC && copies)
        arm_set_exchange(instruction, field(word, 0, 4));
    else if (to == ARM_PC) /* with a constant, to one of the kernel's helpers */
        instruction->flow = has_constant ? FLOW_JUMP_IMPORTED : FLOW_JUMP_COMPUTED;
    else if (copies && field(word, 0, 4) != ARM_PC)
        set_sum(instruction, to, field(word, 0, 4), 0);
    else if (has_constant && code == MOVE)
        set_constant(instruction, to, constant);
    else if (has_constant && (code == ADD || code == SUBTRACT) && from != ARM_PC)
        set_sum(instruction, to, from, (int32_t)(code == ADD ? constant : -constant));
    else
        instruction->clobbered = 1U << to;
}

static void decode_unconditional(uint32_t word, uint32_t ahead, struct instruction *instruction) {
    if (field(word, 25, 3) == 5)
        arm_set_call(instruction,
                     ahead + (uint32_t)signed_field(word, 0, 24) * 4 + 2 * field(word, 24, 1) + 1);
    else if ((word & 0x0f100000) == 0x04000000 && field(word, 0, 4) != ARM_PC) /* NEON, with write-back */
        instruction->clobbered = 1U << field(word, 16, 4);
}

static void decode_usual(uint32_t word, uint32_t ahead, struct instruction *instruction) {
    uint32_t group = field(word, 25, 3), target = ahead + (uint32_t)signed_field(word, 0, 24) * 4;
    if ((word & 0x0ffffff0) == 0x012fff10)
        arm_set_exchange(instruction, field(word, 0, 4));
    else if ((word & 0x0ffffff0) == 0x012fff30)
        arm_set_call(instruction, 0);
    else if ((word & 0x0ff000f0) == 0x07f000f0 || (word & 0x0ff000f0) == 0x01200070 || !word)
        instruction->flow = FLOW_STOP;
    else if ((word & 0x0f0000f0) == 0x90) /* products */
        instruction->clobbered =
            1U << field(word, 16, 4) | (field(word, 23, 1) ? 1U << field(word, 12, 4) : 0);
    else if ((word & 0x0f0000f0) == 0x01000090) /* exclusive loads and stores */
        instruction->clobbered = 1U << field(word, 12, 4);
    else if (group == 3 && field(word, 4, 1)) /* media */
        instruction->clobbered = 1U << field(word, field(word, 23, 2) == 2 ? 16 : 12, 4);
    else if (group == 2 || group == 3 || (!group && (word & 0x90) == 0x90))
        decode_load_or_store(word, instruction);
    else if (group < 2)
        decode_arithmetic(word, instruction);
    else if (group == 4)
        arm_set_list(instruction, word);
    else if (group == 5 && field(word, 24, 1))
        arm_set_call(instruction, target);
    else if (group == 5)
        set_jump(instruction, instruction->condition ? FLOW_BRANCH : FLOW_JUMP, target);
    else if (field(word, 24, 4) == 15)
        instruction->is_system_call = (instruction->clobbered = 1);
    else
        arm_set_coprocessor(instruction, word);
}

struct instruction arm_decode(struct span bytes, uint64_t address) {
    struct cursor cursor = cursor_over(bytes);
    uint32_t word = cursor_u32(&cursor), condition = word >> 28, ahead = (uint32_t)address + 8;
    if (cursor.failed || address % 4)
        return (struct instruction){.flow = FLOW_STOP};
    struct instruction instruction = {.size = 4,
                                      .flow = FLOW_NEXT,
                                      .is_padding = word == 0xe1a00000 || word == 0xe320f000,
                                      .condition = condition < ARM_ALWAYS ? (uint8_t)(condition + 1) : 0};
    if (condition > ARM_ALWAYS)
        decode_unconditional(word, ahead, &instruction);
    else
        decode_usual(word, ahead, &instruction);
    /* Before ARMv5, and to reach the kernel's helpers, a call is `mov lr, pc` and a jump. */
    if (word == 0xe1a0e00f && bytes.size >= 8) {
        arm_set_call(&instruction, 0);
        instruction.size = 8;
    }
    instruction.constant_at = (int16_t)(instruction.constant_at > 0 ? instruction.constant_at + 8 : 0);
    return instruction;
}
