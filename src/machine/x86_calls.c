/* x86 cannot be decoded backwards, but a call has few shapes, and each can be looked for at its length. */
#include "machine/instruction.h"

enum { CALL_RELATIVE = 0xe8, GROUP_FIVE = 0xff, GROUP_FIVE_CALL = 2 };

static bool is_indirect_call(struct span bytes) {
    struct cursor cursor = cursor_over(bytes);
    uint8_t opcode = cursor_u8(&cursor), operand = cursor_u8(&cursor);
    unsigned mode = operand >> 6, base = operand & 7;
    if (opcode != GROUP_FIVE || (operand >> 3 & 7) != GROUP_FIVE_CALL)
        return false;
    if (mode != 3 && base == 4)
        base = cursor_u8(&cursor) & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return !cursor.failed && cursor.left == displacement;
}

enum call_kind x86_call_before(struct span bytes, uint64_t end_address, uint64_t *target) {
    /* These come first, since 0xe8 also turns up in other instructions, as in `mov %rbp,%rax; call *(%rax)`.
     */
    for (size_t size = 2; size <= 7 && size <= bytes.size; size++)
        if (is_indirect_call(span_from(bytes, bytes.size - size)))
            return CALL_INDIRECT;
    struct cursor cursor = cursor_over(span_part(bytes, bytes.size - 5, 5));
    if (cursor_u8(&cursor) != CALL_RELATIVE)
        return CALL_NONE;
    *target = end_address + (uint64_t)cursor_signed(&cursor, 4);
    return CALL_DIRECT;
}
