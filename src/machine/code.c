#include "machine/code.h"
#include "machine/arm/arm_flow.h"

enum {
    LONGEST_CALL = 7,
    LONGEST_ARM_CALL = 8,
    MODE_REACH = 128,
    MAX_FOLLOWED = 5000,
    LONGEST_INNER_JUMP = 16 << 10
};

struct instruction code_decode(struct code *code, uint64_t address) {
    const struct arch *arch = code->arch;
    if (arch->id == ARCH_ARM)
        return (address & 1 ? thumb_decode
                            : arm_decode)(code->bytes_at(code->source, (uint32_t)address & ~1U), address);
    if (arch->id == ARCH_AARCH64)
        return aarch64_decode(code->bytes_at(code->source, address), address);
    return DECODES_X86 ? x86_decode(arch, code->bytes_at(code->source, address), address)
                       : (struct instruction){.flow = FLOW_STOP};
}

/* A call may be the first thing in its segment. */
static struct span bytes_before(struct code *code, uint64_t address, size_t most) {
    struct span before = {0};
    for (size_t size = most; size >= 2 && !before.size; size--)
        before = span_part(code->bytes_at(code->source, address - size), 0, size);
    return before;
}

uint64_t code_entry(struct code *code, uint64_t address, bool is_return) {
    if (code->arch->id != ARCH_ARM)
        return address;
    struct span before = bytes_before(code, address, is_return ? LONGEST_ARM_CALL : 0);
    bool is_after_arm = arm_call_before(code->arch, before, address, &(uint64_t){0});
    if (is_after_arm != (arm_call_before(code->arch, before, address | 1, &(uint64_t){0}) != CALL_NONE) &&
        (!is_after_arm || (before.size && before.bytes[before.size - 1] >> 4 == ARM_ALWAYS)))
        return address | !is_after_arm;
    size_t at = bytes_before(code, address, MODE_REACH).size;
    return address | looks_like_thumb(code->bytes_at(code->source, address - at), at, address, MODE_REACH);
}

/* ARM's are decoded sooner than they are looked up, and a board has no memory to spare. */
struct instruction code_instruction(struct code *code, uint64_t address) {
    if (code->arch->link_register)
        return code_decode(code, address);
    struct instruction *instruction = map_pointer(&code->decoded, address);
    if (!instruction) {
        instruction = arena_allocate(&code->storage, sizeof *instruction);
        *instruction = code_decode(code, address);
        map_put_pointer(&code->decoded, address, instruction);
    }
    return *instruction;
}

enum call_kind code_call_before(struct code *code, uint64_t address, uint64_t *target) {
    uint64_t entry = code_entry(code, address, true);
    enum call_kind kind =
        code->arch->link_register
            ? arm_call_before(code->arch, bytes_before(code, address, LONGEST_ARM_CALL), entry, target)
            : x86_call_before(bytes_before(code, address, LONGEST_CALL), address, target);
    if (kind != CALL_DIRECT)
        return kind;
    *target = arch_word(code->arch, *target);
    return code->bytes_at(code->source, *target).size ? kind : CALL_NONE;
}

bool code_matches(struct code *code, uint64_t address, const char *bytes, size_t size) {
    return span_equal(span_part(code->bytes_at(code->source, address), 0, size),
                      (struct span){(const uint8_t *)bytes, size});
}

void code_forget(struct code *code) {
    map_deinit(&code->decoded);
    map_deinit(&code->answers);
    arena_deinit(&code->storage);
}

static enum answer search_from(struct code *code, uint64_t entry, uint64_t start, uint64_t end) {
    AUTO_MAP seen = {0};
    ARRAY(uint64_t) pending = {0};
    ARRAY_PUSH(pending, entry);
    enum answer answer = ANSWER_NO;
    while (pending.count && answer != ANSWER_YES) {
        uint64_t address = pending.items[--pending.count];
        if (arch_code_address(code->arch, arch_word(code->arch, address)) - start < end - start) {
            answer = ANSWER_YES;
        } else if (seen.count >= MAX_FOLLOWED) {
            answer = ANSWER_UNKNOWN;
        } else if (!map_id(&seen, address)) {
            map_put_id(&seen, address, 1);
            struct instruction instruction = code_instruction(code, address);
            enum flow flow = instruction.flow;
            if (flow == FLOW_BRANCH || flow == FLOW_JUMP)
                ARRAY_PUSH(pending, instruction.target);
            if (may_fall_through(&instruction))
                ARRAY_PUSH(pending, address_after(&instruction, address));
            if (flow == FLOW_JUMP_COMPUTED || flow == FLOW_JUMP_IMPORTED)
                answer = ANSWER_UNKNOWN;
        }
    }
    ARRAY_FREE(pending);
    return answer;
}

enum answer code_leads_to(struct code *code, uint64_t entry, uint64_t start, uint64_t end) {
    uint64_t key = hash_bytes(entry, (uint64_t[]){start, end}, 2 * sizeof start);
    if (!map_id(&code->answers, key))
        map_put_id(&code->answers, key, search_from(code, entry, start, end) + 1);
    return (enum answer)(map_id(&code->answers, key) - 1);
}

uint64_t code_function_end(struct code *code, uint64_t start, uint64_t limit) {
    if (!arch_has_decoder(code->arch))
        return limit;
    uint64_t entry = code_entry(code, start, false), address = start, furthest_target = start,
             constants_end = 0;
    bool has_ended = false;
    while (address < limit) {
        struct instruction instruction = code_decode(code, entry);
        /* ARM code keeps its constants behind it. */
        if (has_ended && address < constants_end && address > furthest_target)
            instruction = (struct instruction){.size = 2, .is_padding = true};
        if (has_ended && !instruction.is_padding && address > furthest_target)
            break;
        /* A branch stays inside its function, and so does a short jump. A longer one is a tail call. */
        if ((instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) &&
            instruction.target > address &&
            instruction.target - address < (instruction.flow == FLOW_BRANCH ? LONGEST_INNER_JUMP : 512))
            furthest_target = GREATER(furthest_target, instruction.target);
        if (instruction.constant_at)
            constants_end = GREATER(constants_end, address + (uint64_t)instruction.constant_at + 4);
        if (!instruction.is_padding)
            has_ended = instruction.size && !may_fall_through(&instruction);
        instruction.size = GREATER(instruction.size, 1);
        entry = address_after(&instruction, entry);
        address += instruction.size;
    }
    return LESSER(address, limit);
}
