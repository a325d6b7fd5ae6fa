#include "machine/straight_line.h"

enum { LONGEST_FUNCTION = 16 << 10, LONGEST_PROLOGUE = 40 };

struct origin code_origin_of(struct code *code, uint64_t function_start, uint64_t end, unsigned number) {
    struct origin origins[MAX_REGISTERS];
    for (uint32_t each = 0; each < MAX_REGISTERS; each++)
        origins[each] = (struct origin){ORIGIN_ARGUMENT, each};
    for (uint64_t address = function_start; address < end && end - address < LONGEST_FUNCTION;) {
        struct instruction instruction = code_instruction(code, address);
        if (!instruction.size)
            break;
        address += instruction.size;
        if (address == end)
            return origins[number];
        struct origin assigned = instruction.assigned_from == NO_REGISTER
                                     ? (struct origin){ORIGIN_CONSTANT, instruction.assigned_constant}
                                     : origins[instruction.assigned_from];
        /* What follows a jump or a return is reached from somewhere else. */
        uint64_t lost = instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH
                            ? instruction.clobbered
                        : instruction.flow == FLOW_CALL ? ~code->arch->preserved_by_calls
                                                        : UINT64_MAX;
        for (unsigned each = 0; each < MAX_REGISTERS; each++)
            if (lost >> each & 1)
                origins[each].kind = ORIGIN_UNKNOWN;
        if (instruction.is_assignment)
            origins[instruction.assigned_to] = assigned;
    }
    return (struct origin){ORIGIN_UNKNOWN};
}

bool code_frame_size(struct code *code, uint64_t function_start, uint64_t *size) {
    const struct arch *arch = code->arch;
    bool has_frame = false;
    uint64_t address = function_start;
    for (int count = 0; count < LONGEST_PROLOGUE; count++) {
        struct instruction instruction = code_instruction(code, address);
        bool moves_from_top = instruction.move == MOVE_ADD && instruction.from == arch->stack_pointer;
        if (instruction.flow != FLOW_NEXT && (has_frame || instruction.flow != FLOW_BRANCH))
            break;
        if (moves_from_top && instruction.to == arch->frame_pointer && !instruction.offset && !has_frame) {
            has_frame = true;
            *size = 0;
        } else if (has_frame && instruction.move == MOVE_PUSH) {
            *size += arch->word_size;
        } else if (has_frame && moves_from_top && instruction.to == arch->stack_pointer) {
            *size -= (uint64_t)instruction.offset;
        } else if (has_frame && instruction.clobbered >> arch->stack_pointer & 1) {
            return false;
        }
        address += instruction.size;
    }
    return has_frame;
}
