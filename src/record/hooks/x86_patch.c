#include "record/hooks/x86_patch.h"

#include <Zydis/Zydis.h>

enum { SHORT_JUMP_SIZE = 2, LONG_JUMP = 0xe9, TWO_BYTE_OPCODE = 0x0f, LONG_BRANCH = 0x80, GROUP_FIVE = 0xff };

static bool decode(struct span code, size_t offset, ZydisDecodedInstruction *instruction) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return offset < code.size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                     &decoder, NULL, code.bytes + offset, code.size - offset, instruction));
}

static bool is_direct(const ZydisDecodedInstruction *instruction) {
    return instruction->raw.imm[0].is_relative;
}

static bool is_rip_relative(const ZydisDecodedInstruction *instruction) {
    return instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM && instruction->raw.disp.size &&
           instruction->raw.modrm.mod == 0 && instruction->raw.modrm.rm == 5;
}

static bool is_call(const ZydisDecodedInstruction *instruction) {
    return instruction->meta.category == ZYDIS_CATEGORY_CALL;
}

void x86_find_jumps(struct span code, uint64_t address, struct jumps *jumps, struct jumps *tables) {
    size_t tables_before = tables->count;
    bool computes_jump = false;
    ZydisDecodedInstruction instruction;
    for (size_t offset = 0; offset < code.size;) {
        uint64_t source = address + offset;
        if (!decode(code, offset, &instruction)) {
            offset++;
            continue;
        }
        offset += instruction.length;
        uint64_t next = address + offset, displacement = (uint64_t)instruction.raw.disp.value;
        if (is_direct(&instruction) && !is_call(&instruction))
            ARRAY_PUSH(*jumps, (struct jump){next + (uint64_t)instruction.raw.imm[0].value.s, source});
        else if (instruction.raw.disp.size == 32)
            ARRAY_PUSH(*tables, (struct jump){(is_rip_relative(&instruction) ? next : 0) + displacement});
        computes_jump |= instruction.mnemonic == ZYDIS_MNEMONIC_JMP && !is_direct(&instruction) &&
                         !is_rip_relative(&instruction);
    }
    if (!computes_jump)
        tables->count = tables_before;
}

void x86_find_long_jumps(struct span code, uint64_t address, const uint64_t *starts, size_t start_count,
                         struct jumps *jumps) {
    for (size_t at = 1; at + JUMP_SIZE <= code.size; at++) {
        bool is_branch = code.bytes[at - 1] == TWO_BYTE_OPCODE && (code.bytes[at] & 0xf0) == LONG_BRANCH;
        if (code.bytes[at] != LONG_JUMP && !is_branch)
            continue;
        int32_t distance;
        memcpy(&distance, code.bytes + at + 1, sizeof distance);
        uint64_t target = address + at + JUMP_SIZE + (uint64_t)(int64_t)distance;
        size_t before = count_at_most(starts, start_count, sizeof *starts, target);
        if (before && target - starts[before - 1] < MOST_MOVED)
            ARRAY_PUSH(*jumps, (struct jump){target, address + at - is_branch});
    }
}

/* How many of its first bytes do nothing. */
static size_t padding_in(struct span code) {
    size_t size = 0;
    for (ZydisDecodedInstruction instruction;
         decode(code, size, &instruction) &&
         (instruction.mnemonic == ZYDIS_MNEMONIC_NOP || instruction.mnemonic == ZYDIS_MNEMONIC_INT3);)
        size += instruction.length;
    return size;
}

/* Nothing that stays behind may jump into what is overwritten. A loop that starts there has to move as a
 * whole, and then nothing may jump into that. Returns how many bytes move; 0 if that cannot be done. */
static size_t size_to_move(const struct patch_site *site, size_t overwritten) {
    size_t size = 0;
    for (size_t needed = LESSER(overwritten, site->size); size < needed;) {
        for (ZydisDecodedInstruction instruction; size < needed; size += instruction.length)
            if (size >= MOST_MOVED - MAX_INSTRUCTION_SIZE || !decode(site->bytes, size, &instruction))
                return 0;
        ARRAY_EACH (jump, site->jumps) {
            uint64_t target = jump->target - site->address, source = jump->source - site->address;
            bool is_own = source < site->size;
            if (target >= GREATER(size, overwritten) || (!target && !is_own))
                continue;
            if (!is_own || target >= site->size)
                return 0;
            needed = GREATER(needed, source + 1);
        }
    }
    return size;
}

struct mover {
    const struct patch_site *site;
    struct patch *patch;
    struct buffer code;
    struct jumps inner; /* from the end of a distance in `code` to an offset in the function */
};

/* The field at `field` belongs to the instruction that ends the code so far. */
static bool aim(struct mover *mover, size_t field, uint64_t target) {
    struct patch *patch = mover->patch;
    int64_t distance = (int64_t)(target - patch->address - mover->code.count);
    memcpy(mover->code.items + field, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    patch->distances[patch->distance_count++] = (uint8_t)field;
    return distance == (int32_t)distance;
}

static bool put_target(struct mover *mover, uint64_t target, bool may_be_inner) {
    buffer_u32(&mover->code, 0);
    if (!may_be_inner || target - mover->patch->address >= mover->patch->moved_size)
        return aim(mover, mover->code.count - sizeof(int32_t), target);
    ARRAY_PUSH(mover->inner, (struct jump){target - mover->patch->address, mover->code.count});
    return true;
}

/* An instruction of group five on a word of the trampoline. */
static void put_word_use(struct mover *mover, uint8_t operation, size_t word) {
    buffer_bytes(&mover->code, (uint8_t[]){GROUP_FIVE, (uint8_t)(operation << 3 | 5)}, 2);
    buffer_u32(&mover->code,
               (uint32_t)(word - offsetof(struct trampoline, code) - mover->code.count - sizeof(int32_t)));
}

enum { OPERATION_CALL = 2, OPERATION_JUMP = 4, OPERATION_PUSH = 6 };

static bool uses_stack_pointer(const ZydisDecodedInstruction *instruction) {
    return instruction->raw.modrm.rm == 4 &&
           (instruction->raw.modrm.mod == 3 || instruction->raw.sib.base == 4);
}

/* A call becomes a push and a jump, so that it returns to the function, which has CFI. */
static bool move_instruction(struct mover *mover, const ZydisDecodedInstruction *instruction, size_t offset) {
    size_t end = offset + instruction->length;
    uint64_t next = mover->patch->address + end;
    if (is_call(instruction)) {
        if (end < mover->patch->moved_size || instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
            (!is_direct(instruction) && uses_stack_pointer(instruction)))
            return false;
        put_word_use(mover, OPERATION_PUSH, offsetof(struct trampoline, resume));
    }
    if (is_direct(instruction)) {
        bool is_short_branch =
            instruction->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && instruction->opcode >> 4 == 7;
        if (is_call(instruction) || instruction->mnemonic == ZYDIS_MNEMONIC_JMP)
            buffer_byte(&mover->code, LONG_JUMP);
        else if (is_short_branch || instruction->opcode_map == ZYDIS_OPCODE_MAP_0F)
            buffer_bytes(&mover->code, (uint8_t[]){TWO_BYTE_OPCODE, LONG_BRANCH | (instruction->opcode & 15)},
                         2);
        else /* loop, jrcxz and xbegin */
            return false;
        return put_target(mover, next + (uint64_t)instruction->raw.imm[0].value.s, !is_call(instruction));
    }
    size_t start = mover->code.count;
    buffer_bytes(&mover->code, mover->site->bytes.bytes + offset, instruction->length);
    if (is_call(instruction))
        mover->code.items[start + instruction->raw.modrm.offset] ^= (OPERATION_CALL ^ OPERATION_JUMP) << 3;
    return !is_rip_relative(instruction) ||
           (instruction->address_width == 64 &&
            aim(mover, start + instruction->raw.disp.offset, next + (uint64_t)instruction->raw.disp.value));
}

static bool join_inner_jumps(struct mover *mover) {
    const struct patch *patch = mover->patch;
    ARRAY_EACH (jump, mover->inner) {
        size_t at = patch->instruction_count;
        while (at && patch->instructions[at - 1].from != jump->target)
            at--;
        if (!at)
            return false;
        int32_t distance = patch->instructions[at - 1].to - (int32_t)jump->source;
        memcpy(mover->code.items + jump->source - sizeof distance, &distance, sizeof distance);
    }
    return true;
}

static void mark_instruction(struct mover *mover, size_t offset) {
    mover->patch->instructions[mover->patch->instruction_count++] =
        (struct moved_instruction){(uint8_t)offset, (uint8_t)mover->code.count};
}

static bool move_start(const struct patch_site *site, size_t overwritten, struct patch *patch) {
    struct mover mover = {site, patch};
    patch->moved_size = (uint8_t)size_to_move(site, overwritten);
    patch->distance_count = patch->instruction_count = 0;
    mark_instruction(&mover, 0);
    put_word_use(&mover, OPERATION_CALL, offsetof(struct trampoline, enter));
    bool is_moved = patch->moved_size;
    ZydisDecodedInstruction instruction = {0};
    for (size_t offset = 0; is_moved && offset < patch->moved_size; offset += instruction.length) {
        mark_instruction(&mover, offset);
        is_moved = patch->instruction_count < MOST_MOVED_INSTRUCTIONS &&
                   decode(site->bytes, offset, &instruction) &&
                   move_instruction(&mover, &instruction, offset);
    }
    /* With padding overwritten, the function must not run on into it. */
    is_moved =
        is_moved && (patch->moved_size >= overwritten || instruction.meta.category == ZYDIS_CATEGORY_RET ||
                     instruction.meta.category == ZYDIS_CATEGORY_UNCOND_BR);
    if (is_moved) {
        mark_instruction(&mover, patch->moved_size);
        buffer_byte(&mover.code, LONG_JUMP);
        is_moved = put_target(&mover, patch->address + patch->moved_size, false) &&
                   join_inner_jumps(&mover) && mover.code.count <= sizeof patch->code;
    }
    if (is_moved)
        memcpy(patch->code, mover.code.items, mover.code.count);
    buffer_deinit(&mover.code);
    ARRAY_FREE(mover.inner);
    return is_moved;
}

static bool has_room_before(const struct patch_site *site) {
    struct span gap = site->gap_before;
    ARRAY_EACH (jump, site->jumps)
        if (site->address - jump->target - 1 < gap.size)
            return false;
    return gap.size >= JUMP_SIZE && gap.size <= INT8_MAX - SHORT_JUMP_SIZE && padding_in(gap) == gap.size;
}

const char *x86_plan_patch(const struct patch_site *site, struct patch *patch) {
    uint64_t room = site->size + padding_in(span_part(site->bytes, site->size, LESSER(site->gap_after, 64)));
    patch->address = site->address;
    memcpy(patch->replaced, site->bytes.bytes, LESSER(site->bytes.size, JUMP_SIZE));
    if (room >= JUMP_SIZE && move_start(site, JUMP_SIZE, patch))
        return NULL;
    if (room >= SHORT_JUMP_SIZE && has_room_before(site) && move_start(site, SHORT_JUMP_SIZE, patch)) {
        patch->lead = (uint8_t)site->gap_before.size;
        memcpy(patch->replaced_at_lead, site->gap_before.bytes, JUMP_SIZE);
        return NULL;
    }
    return room < JUMP_SIZE ? "it is too short to hold a jump"
                            : "its first instructions cannot be moved, or other code jumps among them";
}
