#include "machine/arm/arm_flow.h"

static void set_branch(struct instruction *instruction, uint32_t condition, uint32_t target) {
    set_jump(instruction, FLOW_BRANCH, target);
    instruction->condition = (uint8_t)(condition + 1);
}

static void decode_high_registers(uint32_t half, struct instruction *instruction) {
    enum { ADD, COMPARE, MOVE };
    uint32_t code = field(half, 8, 2), to = field(half, 7, 1) << 3 | field(half, 0, 3),
             from = field(half, 3, 4);
    if (code > MOVE && field(half, 7, 1))
        arm_set_call(instruction, 0);
    else if (code > MOVE || (code == MOVE && to == ARM_PC))
        arm_set_exchange(instruction, from);
    else if (code == MOVE && from != ARM_PC)
        set_sum(instruction, to, from, 0);
    else if (code == ADD && to == ARM_PC)
        instruction->flow = FLOW_JUMP_COMPUTED;
    else
        instruction->clobbered = code == COMPARE ? 0 : 1U << to;
}

static void decode_miscellaneous(uint32_t half, uint32_t ahead, struct instruction *instruction) {
    enum { PUSH = 0x092d0000, POP = 0x08bd0000 };
    if (field(half, 8, 4) == 0)
        set_sum(instruction, ARM_SP, ARM_SP, (int32_t)field(half, 0, 7) * (field(half, 7, 1) ? -4 : 4));
    else if ((half & 0x0500) == 0x0100)
        set_jump(instruction, FLOW_BRANCH, ahead + (field(half, 9, 1) << 6 | field(half, 3, 5) << 1));
    else if (field(half, 9, 3) == 2)
        arm_set_list(instruction, PUSH | field(half, 8, 1) << ARM_LR | field(half, 0, 8));
    else if (field(half, 9, 3) == 6)
        arm_set_list(instruction, POP | field(half, 8, 1) << ARM_PC | field(half, 0, 8));
    else if (field(half, 8, 4) == 15)
        instruction->block_after = field(half, 0, 4) ? (uint8_t)half : instruction->block_after;
    else if (field(half, 8, 4) == 14)
        instruction->flow = FLOW_STOP;
    else
        instruction->clobbered = 1U << field(half, 0, 3);
}

static void decode_narrow(uint32_t half, uint32_t ahead, struct instruction *instruction) {
    uint32_t low = field(half, 0, 3), high = field(half, 8, 3), byte = field(half, 0, 8);
    bool loads = field(half, 11, 1);
    switch (half >> 8) {
    case 0x1c ... 0x1f:
        set_sum(instruction, low, field(half, 3, 3),
                (int32_t)field(half, 6, 3) * (field(half, 9, 1) ? -1 : 1));
        break;
    case 0x20 ... 0x27:
        set_constant(instruction, high, byte);
        break;
    case 0x28 ... 0x2f: /* comparisons, and then stores */
    case 0x42:
    case 0x50 ... 0x55:
    case 0x60 ... 0x67:
    case 0x70 ... 0x77:
    case 0x80 ... 0x87:
        instruction->clobbered = half >> 6 == 0x109 ? 1U << low : 0; /* a negation */
        break;
    case 0x30 ... 0x3f:
        set_sum(instruction, high, high, loads ? -(int32_t)byte : (int32_t)byte);
        break;
    case 0x44 ... 0x47:
        decode_high_registers(half, instruction);
        break;
    case 0x48 ... 0x4f:
    case 0x90 ... 0x9f:
        arm_set_words(instruction, loads, half >> 15 ? ARM_SP : ARM_PC,
                      (struct indexing){true, true, false, 4 * byte}, high, NO_REGISTER);
        break;
    case 0xa0 ... 0xa7:
    case 0xc0 ... 0xcf:
        instruction->clobbered = 1U << high | (half >> 11 == 0x19 ? byte : 0);
        break;
    case 0xa8 ... 0xaf:
        set_sum(instruction, high, ARM_SP, 4 * (int32_t)byte);
        break;
    case 0xb0 ... 0xbf:
        decode_miscellaneous(half, ahead, instruction);
        break;
    case 0xd0 ... 0xdd:
        set_branch(instruction, field(half, 8, 4), ahead + 2 * (uint32_t)signed_field(half, 0, 8));
        break;
    case 0xde:
        instruction->flow = FLOW_STOP;
        break;
    case 0xdf:
        instruction->is_system_call = (instruction->clobbered = 1);
        break;
    case 0xe0 ... 0xe7:
        set_jump(instruction, instruction->condition ? FLOW_BRANCH : FLOW_JUMP,
                 ahead + 2 * (uint32_t)signed_field(half, 0, 11));
        break;
    default:
        instruction->clobbered = 1U << low;
    }
}

static void decode_wide_branch(uint32_t word, uint32_t ahead, struct instruction *instruction) {
    uint32_t sign = field(word, 26, 1), first = field(word, 13, 1), second = field(word, 11, 1);
    uint32_t far = (uint32_t)signed_field(sign << 24 | (first ^ sign ^ 1) << 23 | (second ^ sign ^ 1) << 22 |
                                              field(word, 16, 10) << 12 | field(word, 0, 11) << 1,
                                          0, 25);
    uint32_t near = (uint32_t)signed_field(
        sign << 20 | second << 19 | first << 18 | field(word, 16, 6) << 12 | field(word, 0, 11) << 1, 0, 21);
    if (field(word, 14, 1))
        arm_set_call(instruction, (field(word, 12, 1) ? ahead : ahead & ~3U) + far);
    else if (field(word, 12, 1))
        set_jump(instruction, instruction->condition ? FLOW_BRANCH : FLOW_JUMP, ahead + far);
    else if (field(word, 22, 4) < ARM_ALWAYS)
        set_branch(instruction, field(word, 22, 4), ahead + near);
    else if (field(word, 20, 7) == 0x7f)
        instruction->flow = FLOW_STOP;
}

static uint32_t expanded(uint32_t bits) {
    static const uint32_t patterns[] = {1, 0x10001, 0x1000100, 0x1010101};
    return bits >> 10 ? (0x80 | field(bits, 0, 7)) << (32 - (bits >> 7))
                      : field(bits, 0, 8) * patterns[bits >> 8];
}

static void decode_with_constant(uint32_t word, struct instruction *instruction) {
    uint32_t to = field(word, 8, 4), from = field(word, 16, 4),
             bits = field(word, 26, 1) << 11 | field(word, 12, 3) << 8 | field(word, 0, 8);
    uint32_t code = field(word, 21, 5), constant = code >> 4 ? bits : expanded(bits);
    bool adds = code == 8 || code == 16, subtracts = code == 13 || code == 21;
    if ((adds || subtracts) && to != ARM_PC && from != ARM_PC)
        set_sum(instruction, to, from, (int32_t)(adds ? constant : -constant));
    else if ((code == 2 && from == ARM_PC) || code == 18)
        set_constant(instruction, to, code == 18 ? from << 12 | bits : constant);
    else
        instruction->clobbered = 1U << to;
}

static void decode_single(uint32_t word, struct instruction *instruction) {
    uint32_t base = field(word, 16, 4), first = field(word, 12, 4);
    bool loads = field(word, 20, 1), is_long = field(word, 23, 1) || base == ARM_PC,
         is_indexed = !is_long && !field(word, 11, 1);
    struct indexing indexing =
        is_long
            ? (struct indexing){true, field(word, 23, 1), false, field(word, 0, 12)}
            : (struct indexing){field(word, 10, 1), field(word, 9, 1), field(word, 8, 1), field(word, 0, 8)};
    if (field(word, 24, 1) && !loads) /* NEON */
        instruction->clobbered = field(word, 0, 4) == ARM_PC ? 0 : 1U << base;
    else if (field(word, 21, 2) == 2 && !is_indexed)
        arm_set_words(instruction, loads, base, indexing, first, NO_REGISTER);
    else if (field(word, 21, 2) == 2 && loads && first == ARM_PC)
        instruction->flow = FLOW_JUMP_COMPUTED;
    else
        instruction->clobbered = (loads ? 1U << first : 0) | (indexing.writes_back ? 1U << base : 0);
}

static void decode_wide(uint32_t word, uint32_t ahead, struct instruction *instruction) {
    if ((word & 0xfe400000) == 0xe8000000)
        arm_set_list(instruction, word);
    else if ((word & 0xfff0ffe0) == 0xe8d0f000)
        instruction->flow = FLOW_JUMP_COMPUTED;
    else if ((word & 0xff600000) == 0xe8400000) /* exclusive loads and stores */
        instruction->clobbered = 1U << field(word, field(word, 20, 1) ? 12 : field(word, 23, 1) ? 0 : 8, 4);
    else if ((word & 0xfe400000) == 0xe8400000)
        arm_set_words(instruction, field(word, 20, 1), field(word, 16, 4),
                      (struct indexing){field(word, 24, 1), field(word, 23, 1), field(word, 21, 1),
                                        4 * field(word, 0, 8)},
                      field(word, 12, 4), field(word, 8, 4));
    else if ((word & 0xffef70f0) == 0xea4f0000)
        set_sum(instruction, field(word, 8, 4), field(word, 0, 4), 0);
    else if (field(word, 26, 2) == 3 && field(word, 24, 2) != 3)
        arm_set_coprocessor(instruction, word);
    else if ((word & 0xf8008000) == 0xf0008000)
        decode_wide_branch(word, ahead, instruction);
    else if ((word & 0xf8008000) == 0xf0000000)
        decode_with_constant(word, instruction);
    else if ((word & 0xfe000000) == 0xf8000000)
        decode_single(word, instruction);
    else if (field(word, 24, 4) != 15) /* which is NEON's arithmetic */
        instruction->clobbered =
            1U << field(word, 8, 4) | (word >> 23 == 0x1f7 ? 1U << field(word, 12, 4) : 0);
}

struct instruction thumb_decode(struct span bytes, uint64_t address) {
    struct cursor cursor = cursor_over(bytes);
    uint32_t half = cursor_u16(&cursor), block = (uint8_t)(address >> 32), ahead = (uint32_t)address + 4;
    bool is_wide = half >= 0xe800;
    uint32_t word = is_wide ? half << 16 | cursor_u16(&cursor) : half;
    if (cursor.failed)
        return (struct instruction){.flow = FLOW_STOP};
    struct instruction instruction = {
        .size = is_wide ? 4 : 2,
        .flow = FLOW_NEXT,
        .is_padding = word == 0xbf00 || word == 0x46c0 || word == 0xf3af8000 || !word,
        .condition = block && block >> 4 < ARM_ALWAYS ? (uint8_t)((block >> 4) + 1) : 0,
        .block_after = block & 7 ? (uint8_t)((block & 0xe0) | (block << 1 & 0x1f)) : 0};
    (is_wide ? decode_wide : decode_narrow)(word, ahead, &instruction);
    instruction.constant_at =
        (int16_t)(instruction.constant_at > 0 ? instruction.constant_at + 4 - (int)(address & 2) : 0);
    return instruction;
}
