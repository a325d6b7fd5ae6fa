/* Instructions that move data or control, and leave the flags alone. */
#include "machine/replay/x86.h"

static void move(struct x86_step *step) {
    x86_put(step, 0, x86_get(step, 1));
}

static struct value extend(struct value value, unsigned size) {
    return value_from((uint64_t)sign_extended(value.bits, size), value, value);
}

static void move_signed(struct x86_step *step) {
    x86_put(step, 0, extend(x86_get(step, 1), step->operation->operands[1].size));
}

static void widen_accumulator(struct x86_step *step) {
    unsigned size = step->operation->size;
    x86_put_register(step, X86_AX, size, extend(x86_get_register(step, X86_AX, size / 2), size / 2));
}

static void spread_sign(struct x86_step *step) {
    unsigned size = step->operation->size;
    struct value low = x86_get_register(step, X86_AX, size);
    x86_put_register(step, X86_DX, size,
                     value_from(sign_extended(low.bits, size) < 0 ? UINT64_MAX : 0, low, low));
}

static void load_address(struct x86_step *step) {
    x86_put(step, 0, step->addresses[0]);
}

static void swap_bytes(struct x86_step *step) {
    struct value value = x86_get(step, step->operation->visible_count - 1U);
    x86_put(step, 0,
            value_from(__builtin_bswap64(value.bits) >> (64 - 8 * step->operation->size), value, value));
}

static void exchange(struct x86_step *step) {
    struct value first = x86_get(step, 0), second = x86_get(step, 1);
    x86_put(step, 0, second);
    x86_put(step, 1, first);
}

static void set_if(struct x86_step *step) {
    x86_put(step, 0, x86_condition(step->emulator, step->operation->condition));
}

static void move_if(struct x86_step *step) {
    struct value holds = x86_condition(step->emulator, step->operation->condition);
    struct value chosen = x86_get(step, holds.bits ? 1 : 0);
    x86_put(step, 0, value_from(chosen.bits, chosen, holds));
}

static struct value add_to(struct x86_step *step, enum x86_register name, unsigned size, struct value more) {
    struct value old = x86_get_register(step, name, size);
    x86_put_register(step, name, size, value_from(old.bits + more.bits, old, more));
    return old;
}

static void push_value(struct x86_step *step, struct value value) {
    unsigned size = step->operation->size, word = step->emulator->arch->word_size;
    add_to(step, X86_SP, word, value_known(-(uint64_t)size));
    overlay_write(&step->emulator->memory, x86_get_register(step, X86_SP, word), size, value);
}

static struct value pop_value(struct x86_step *step, uint64_t dropped) {
    unsigned size = step->operation->size, word = step->emulator->arch->word_size;
    return overlay_read(&step->emulator->memory, add_to(step, X86_SP, word, value_known(size + dropped)),
                        size);
}

static void push(struct x86_step *step) {
    push_value(step, x86_get(step, 0));
}

static void pop(struct x86_step *step) {
    x86_put(step, 0, pop_value(step, 0));
}

static void leave(struct x86_step *step) {
    unsigned word = step->emulator->arch->word_size;
    x86_put_register(step, X86_SP, word, x86_get_register(step, X86_BP, word));
    x86_put_register(step, X86_BP, step->operation->size, pop_value(step, 0));
}

static void go_to(struct x86_step *step, struct value target) {
    step->emulator->program_counter = target.bits;
    step->outcome = target.unknown ? OUTCOME_ENDED : target.guessed ? OUTCOME_GUESSED : OUTCOME_DONE;
}

static void jump(struct x86_step *step) {
    uint64_t target = step->operation->common.target;
    go_to(step, target ? value_known(target) : x86_get(step, 0));
}

static void call(struct x86_step *step) {
    struct value return_address = value_known(step->emulator->program_counter);
    jump(step);
    push_value(step, return_address);
}

static void return_to_caller(struct x86_step *step) {
    go_to(step, pop_value(step, step->operation->constant));
}

static void branch(struct x86_step *step) {
    struct value holds = x86_condition(step->emulator, step->operation->condition);
    if (holds.bits)
        step->emulator->program_counter = step->operation->common.target;
    if (x86_condition_is_unknown(step->emulator, step->operation->condition))
        step->outcome = OUTCOME_UNDECIDED;
    else if (holds.guessed)
        step->outcome = OUTCOME_GUESSED;
}

/* MOVS and STOS. What they write is left unknown. */
static void write_string(struct x86_step *step) {
    const struct x86_operation *operation = step->operation;
    unsigned word = operation->places[0].form.size;
    struct value count = operation->repeats ? x86_get_register(step, X86_CX, word) : value_known(1);
    struct value extent = value_from(count.bits * operation->size, count, count);
    struct value start = add_to(step, X86_DI, word, extent);
    overlay_forget(&step->emulator->memory, value_from(start.bits, start, extent),
                   extent.unknown ? 1 : extent.bits, step->sources[1]);
    if (operation->place_count == 2)
        add_to(step, X86_SI, word, extent);
    if (operation->repeats)
        x86_put_register(step, X86_CX, word, value_from(0, count, count));
}

static bool is_plain_branch(const ZydisDecodedInstruction *raw) {
    return raw->opcode >> 4 == (raw->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x7 : 0x8) &&
           raw->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

static bool writes_string(const ZydisDecodedInstruction *raw) {
    enum { MOVSB = 0xa4, STOSB = 0xaa };
    return ((raw->opcode & ~1) == MOVSB || (raw->opcode & ~1) == STOSB);
}

x86_handler *x86_moving_handler(const ZydisDecodedInstruction *instruction) {
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CMOV:
        return move_if;
    case ZYDIS_CATEGORY_SETCC:
        return set_if;
    case ZYDIS_CATEGORY_COND_BR:
        return is_plain_branch(instruction) ? branch : NULL;
    case ZYDIS_CATEGORY_STRINGOP:
        return writes_string(instruction) ? write_string : NULL;
    default:
        break;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVNTI:
    case ZYDIS_MNEMONIC_MOVZX:
        return move;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
        return move_signed;
    case ZYDIS_MNEMONIC_CBW:
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE:
        return widen_accumulator;
    case ZYDIS_MNEMONIC_CWD:
    case ZYDIS_MNEMONIC_CDQ:
    case ZYDIS_MNEMONIC_CQO:
        return spread_sign;
    case ZYDIS_MNEMONIC_LEA:
        return load_address;
    case ZYDIS_MNEMONIC_BSWAP:
        return instruction->operand_width > 16 ? swap_bytes : NULL;
    case ZYDIS_MNEMONIC_MOVBE:
        return swap_bytes;
    case ZYDIS_MNEMONIC_XCHG:
        return exchange;
    case ZYDIS_MNEMONIC_PUSH:
        return push;
    case ZYDIS_MNEMONIC_POP: /* into memory, it would work out the address too early */
        return instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM ? NULL : pop;
    case ZYDIS_MNEMONIC_LEAVE:
        return leave;
    case ZYDIS_MNEMONIC_JMP:
        return jump;
    case ZYDIS_MNEMONIC_CALL:
        return call;
    case ZYDIS_MNEMONIC_RET:
        return return_to_caller;
    default:
        return NULL;
    }
}
