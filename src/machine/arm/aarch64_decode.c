#include "machine/arm/arm_flow.h"

enum { LINK = 30, SP_OR_ZERO = 31, CHANGED_BY_CALLS = 0x7ffff | 1 << LINK };

static uint32_t bit_unless_zero(uint32_t number) {
    return number == SP_OR_ZERO ? 0 : 1U << number;
}

static void set_call(struct instruction *instruction, uint64_t target) {
    set_jump(instruction, FLOW_CALL, target);
    instruction->clobbered = CHANGED_BY_CALLS;
}

/* Signing and checking a return address leave it as it is, for us: signatures are taken off every one. */
static void decode_control(uint32_t word, uint64_t address, struct instruction *instruction) {
    uint32_t through = field(word, 5, 5);
    uint64_t far = address + (uint64_t)(4 * (int64_t)signed_field(word, 0, 26));
    if (field(word, 26, 6) == 0x05)
        set_jump(instruction, FLOW_JUMP, far);
    else if (field(word, 26, 6) == 0x25)
        set_call(instruction, far);
    else if (field(word, 25, 6) == 0x1a || field(word, 24, 8) == 0x54)
        set_jump(instruction, FLOW_BRANCH, address + (uint64_t)(4 * (int64_t)signed_field(word, 5, 19)));
    else if (field(word, 25, 6) == 0x1b)
        set_jump(instruction, FLOW_BRANCH, address + (uint64_t)(4 * (int64_t)signed_field(word, 5, 14)));
    else if ((word & 0xfefff000) == 0xd63f0000)
        set_call(instruction, 0);
    else if ((word & 0xfffff000) == 0xd65f0000)
        set_return(instruction, through == SP_OR_ZERO ? LINK : through);
    else if (field(word, 25, 7) == 0x6b) /* stubs and tail calls go through x16 or x17 */
        instruction->flow = through >> 1 == 8 ? FLOW_JUMP_IMPORTED : FLOW_JUMP_COMPUTED;
    else if ((word & 0xffe0001f) == 0xd4000001)
        instruction->is_system_call = (instruction->clobbered = 1);
    else if (field(word, 24, 8) == 0xd4)
        instruction->flow = FLOW_STOP;
    else if (field(word, 21, 1))
        instruction->clobbered = bit_unless_zero(field(word, 0, 5));
}

static void decode_load_or_store(uint32_t word, struct instruction *instruction) {
    uint32_t first = field(word, 0, 5), second = field(word, 10, 5), base = field(word, 5, 5),
             size = word >> 30, form = field(word, 10, 2);
    bool is_vector = field(word, 26, 1), is_pair = field(word, 28, 2) == 2, is_scaled = field(word, 24, 1);
    bool has_offset = field(word, 28, 2) == 3 && (is_scaled || !field(word, 21, 1)),
         loads = field(word, 22, is_pair || is_vector ? 1 : 2);
    if (!is_pair && !has_offset) {
        bool is_list = is_vector && !field(word, 28, 2);
        instruction->clobbered = is_list && field(word, 23, 1) ? 1U << base
                                 : is_vector || (!loads && field(word, 28, 2) == 3 && form)
                                     ? 0
                                     : bit_unless_zero(first);
        return;
    }
    int32_t distance = is_pair     ? signed_field(word, 15, 7) * (4 << (is_vector ? size : size >> 1))
                       : is_scaled ? (int32_t)(field(word, 10, 12) << size)
                                   : signed_field(word, 12, 9);
    bool writes_back = is_pair ? field(word, 23, 1) : !is_scaled && form & 1,
         is_after = writes_back && !field(word, is_pair ? 24 : 11, 1);
    if (!is_vector && (is_pair ? size == 2 : size == 3 && !field(word, 23, 1))) {
        set_transfer(instruction, loads, base, is_after ? 0 : distance, writes_back ? distance : 0);
        instruction->pair[0] = first == SP_OR_ZERO ? NO_REGISTER : (uint8_t)first;
        instruction->pair[1] = !is_pair || second == SP_OR_ZERO ? NO_REGISTER : (uint8_t)second;
        return;
    }
    if (writes_back)
        set_sum(instruction, base, base, distance);
    instruction->clobbered =
        loads && !is_vector ? bit_unless_zero(first) | (is_pair ? bit_unless_zero(second) : 0) : 0;
}

/* As for a frame of over 4 KB, whose size has been put into a register. */
static void set_stack_step(struct instruction *instruction, uint32_t by, int32_t sign) {
    set_sum(instruction, SP_OR_ZERO, SP_OR_ZERO, sign);
    instruction->move = MOVE_ADD_REGISTER;
    instruction->pair[0] = (uint8_t)by;
}

static void decode_arithmetic(uint32_t word, struct instruction *instruction) {
    uint32_t to = field(word, 0, 5);
    int32_t constant = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
    bool may_set_sp =
        (word & 0x3fe00000) == 0x0b200000 || (field(word, 23, 6) == 0x24 && field(word, 29, 2) != 3);
    if ((word & 0xbf800000) == 0x91000000)
        set_sum(instruction, to, field(word, 5, 5), field(word, 30, 1) ? -constant : constant);
    else if ((word & 0xbfe0ffff) == 0x8b2063ff)
        set_stack_step(instruction, field(word, 16, 5), field(word, 30, 1) ? -1 : 1);
    else if ((word & 0xffe0ffe0) == 0xaa0003e0 && to != SP_OR_ZERO && field(word, 16, 5) != SP_OR_ZERO)
        set_sum(instruction, to, field(word, 16, 5), 0);
    else if ((word & 0x7fe00000) == 0x52800000 && to != SP_OR_ZERO)
        set_constant(instruction, to, field(word, 5, 16));
    else if (field(word, 21, 8) != 0xd2) /* a conditional comparison has flags there */
        instruction->clobbered = may_set_sp ? 1U << to : bit_unless_zero(to);
}

struct instruction aarch64_decode(struct span bytes, uint64_t address) {
    struct cursor cursor = cursor_over(bytes);
    uint32_t word = cursor_u32(&cursor), group = field(word, 25, 4);
    if (cursor.failed || address % 4)
        return (struct instruction){.flow = FLOW_STOP};
    struct instruction instruction = {
        .size = 4, .flow = group ? FLOW_NEXT : FLOW_STOP, .is_padding = word == 0xd503201f || !word};
    if (group >> 1 == 5)
        decode_control(word, address, &instruction);
    else if ((group & 5) == 4)
        decode_load_or_store(word, &instruction);
    else if (group >> 1 == 4 || (group & 7) == 5)
        decode_arithmetic(word, &instruction);
    else if (((word & 0x5f20fc00) == 0x1e200000 && (0x73 >> field(word, 16, 3) & 1)) ||
             (word & 0xbfe0ec00) == 0x0e002c00)
        instruction.clobbered = bit_unless_zero(field(word, 0, 5)); /* from a vector register */
    return instruction;
}
