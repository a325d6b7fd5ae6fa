#include "machine/code.h"

enum { LONGEST_CALL = 7, MAX_FOLLOWED = 5000, LONGEST_INNER_JUMP = 16 << 10 };

static struct instruction decode_at(struct code *code, uint64_t address) {
    return x86_decode(code->arch, code->bytes_at(code->source, address), address);
}

const struct instruction *code_instruction(struct code *code, uint64_t address) {
    struct instruction *instruction = map_pointer(&code->decoded, address);
    if (!instruction) {
        instruction = arena_allocate(&code->storage, sizeof *instruction);
        *instruction = decode_at(code, address);
        map_put_pointer(&code->decoded, address, instruction);
    }
    return instruction;
}

enum call_kind code_call_before(struct code *code, uint64_t address, uint64_t *target) {
    /* The call may be the first thing in its segment. */
    for (size_t size = LONGEST_CALL; size >= 2; size--) {
        struct span before = span_part(code->bytes_at(code->source, address - size), 0, size);
        if (!before.size)
            continue;
        enum call_kind kind = x86_call_before(before, address, target);
        if (kind != CALL_DIRECT)
            return kind;
        *target = arch_word(code->arch, *target);
        return code->bytes_at(code->source, *target).size ? kind : CALL_NONE;
    }
    return CALL_NONE;
}

bool code_matches(struct code *code, uint64_t address, const char *bytes, size_t size) {
    return span_equal(span_part(code->bytes_at(code->source, address), 0, size),
                      (struct span){(const uint8_t *)bytes, size});
}

void code_forget(struct code *code) {
    map_deinit(&code->decoded);
    arena_deinit(&code->storage);
}

enum answer code_leads_to(struct code *code, uint64_t entry, uint64_t start, uint64_t end) {
    AUTO_MAP seen = {0};
    ARRAY(uint64_t) pending = {0};
    ARRAY_PUSH(pending, entry);
    enum answer answer = ANSWER_NO;
    while (pending.count && answer != ANSWER_YES) {
        uint64_t address = pending.items[--pending.count];
        if (address >= start && address < end) {
            answer = ANSWER_YES;
        } else if (seen.count >= MAX_FOLLOWED) {
            answer = ANSWER_UNKNOWN;
        } else if (!map_id(&seen, address)) {
            map_put_id(&seen, address, 1);
            const struct instruction *instruction = code_instruction(code, address);
            enum flow flow = instruction->flow;
            if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
                ARRAY_PUSH(pending, instruction->target);
            if (flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_CALL)
                ARRAY_PUSH(pending, address + instruction->size);
            if (flow == FLOW_JUMP_COMPUTED || flow == FLOW_JUMP_IMPORTED)
                answer = ANSWER_UNKNOWN;
        }
    }
    ARRAY_FREE(pending);
    return answer;
}

uint64_t code_function_end(struct code *code, uint64_t start, uint64_t limit) {
    uint64_t address = start, furthest_target = start;
    bool has_ended = false;
    while (address < limit) {
        struct instruction instruction = decode_at(code, address);
        if (has_ended && !instruction.is_padding && address > furthest_target)
            break;
        /* A branch stays inside its function, and so does a short jump. A longer one is a tail call. */
        if ((instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) &&
            instruction.target > address &&
            instruction.target - address < (instruction.flow == FLOW_BRANCH ? LONGEST_INNER_JUMP : 512))
            furthest_target = GREATER(furthest_target, instruction.target);
        if (!instruction.is_padding)
            has_ended = instruction.size && instruction.flow != FLOW_NEXT &&
                        instruction.flow != FLOW_BRANCH && instruction.flow != FLOW_CALL;
        address += instruction.size ? instruction.size : 1;
    }
    return LESSER(address, limit);
}
