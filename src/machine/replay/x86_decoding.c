#include "machine/replay/x86.h"

/* Above the general registers and the program counter. The last stands for all the rest. */
enum { FIRST_VECTOR = 17, OTHER_REGISTER = FIRST_VECTOR + 32 };

static uint8_t number_of(const struct arch *arch, ZydisRegister name) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return x86_register_number(arch, whole - ZYDIS_REGISTER_RAX);
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return (uint8_t)(FIRST_VECTOR + whole - ZYDIS_REGISTER_ZMM0);
    ZydisRegisterClass class = ZydisRegisterGetClass(name);
    bool is_ignored =
        !name || name == ZYDIS_REGISTER_K0 || class == ZYDIS_REGCLASS_FLAGS || class == ZYDIS_REGCLASS_IP;
    return is_ignored ? NO_REGISTER : OTHER_REGISTER;
}

static bool tests_distant_bit(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operands) {
    return (raw->mnemonic == ZYDIS_MNEMONIC_BT || raw->mnemonic == ZYDIS_MNEMONIC_BTS ||
            raw->mnemonic == ZYDIS_MNEMONIC_BTR || raw->mnemonic == ZYDIS_MNEMONIC_BTC) &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

static struct x86_place place_of(const struct arch *arch, const ZydisDecodedInstruction *raw,
                                 const ZydisDecodedOperand *operand, uint64_t next_address) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct x86_place place = {{(uint64_t)memory->disp.value, number_of(arch, memory->base),
                               number_of(arch, memory->index), memory->scale, raw->address_width / 8},
                              (uint16_t)GREATER(operand->size / 8, 1)};
    if (ZydisRegisterGetClass(memory->base) == ZYDIS_REGCLASS_IP)
        place.form.offset += next_address;
    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN)
        return place;
    place.form.is_hidden = memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS ||
                           memory->type != ZYDIS_MEMOP_TYPE_MEM || raw->mnemonic == ZYDIS_MNEMONIC_XLAT;
    bool is_atomic = (raw->attributes & ZYDIS_ATTRIB_HAS_LOCK) || raw->mnemonic == ZYDIS_MNEMONIC_XCHG;
    place.flags = (uint8_t)((operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? ACCESS_READS : 0) |
                            (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? ACCESS_WRITES : 0) |
                            (is_atomic ? ACCESS_ATOMIC : 0) |
                            (memory->type == ZYDIS_MEMOP_TYPE_VSIB ? ACCESS_FOLLOWS_DATA : 0));
    return place;
}

static struct x86_operand register_operand(const struct arch *arch, const ZydisDecodedOperand *operand,
                                           struct x86_operation *operation) {
    ZydisRegister name = operand->reg.value;
    uint8_t number = number_of(arch, name);
    if (number == NO_REGISTER)
        return (struct x86_operand){OPERAND_NONE};
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
        operation->read |= register_bit(number);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        operation->common.written |= register_bit(number);
    operation->common.is_opaque |= number >= FIRST_VECTOR;
    return (struct x86_operand){OPERAND_REGISTER, (uint8_t)(operand->size / 8), number,
                                name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH};
}

/* Returns whether it pushes or pops. */
static bool describe_operands(const struct arch *arch, const ZydisDecodedInstruction *raw,
                              const ZydisDecodedOperand *operands, struct x86_operation *operation) {
    bool uses_stack = false, has_constant = false;
    uint64_t next_address = operation->common.address + raw->length;
    for (unsigned i = 0; i < raw->operand_count; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        struct x86_operand brief = {OPERAND_NONE};
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            brief = register_operand(arch, operand, operation);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !has_constant) {
            has_constant = true;
            brief = (struct x86_operand){OPERAND_CONSTANT, operation->size};
            operation->constant = operand->imm.value.u;
            if (operand->imm.is_relative)
                operation->common.target = arch_word(arch, next_address + operand->imm.value.u);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            if (i >= raw->operand_count_visible && operand->mem.segment == ZYDIS_REGISTER_SS &&
                raw->meta.category != ZYDIS_CATEGORY_STRINGOP) {
                uses_stack = true;
            } else if (operation->place_count < X86_PLACES) {
                struct x86_place *place = &operation->places[operation->place_count];
                *place = place_of(arch, raw, operand, next_address);
                place->form.is_hidden |= tests_distant_bit(raw, operands);
                brief = (struct x86_operand){OPERAND_MEMORY, (uint8_t)place->size, operation->place_count++};
            }
        }
        if (i < X86_OPERANDS)
            operation->operands[i] = brief;
    }
    return uses_stack;
}

static bool ignores_inputs(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operands) {
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_VXORPD: {
        const ZydisDecodedOperand *pair = &operands[raw->operand_count_visible - 2];
        return pair[0].type == ZYDIS_OPERAND_TYPE_REGISTER && pair[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
               pair[0].reg.value == pair[1].reg.value;
    }
    default:
        return false;
    }
}

static bool does_nothing(const ZydisDecodedInstruction *raw) {
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_ENDBR32:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
    case ZYDIS_MNEMONIC_CLD:
        return true;
    default:
        return raw->meta.category == ZYDIS_CATEGORY_PREFETCH;
    }
}

static enum flow flow_of(const ZydisDecodedInstruction *raw, const struct x86_operation *operation) {
    if (raw->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || (raw->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED))
        return FLOW_STOP;
    /* With 16-bit operands, Intel and AMD go different ways. Calls of __tls_get_addr have the prefix as
     * padding. */
    bool is_narrow = (raw->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) && !raw->raw.rex.W;
    bool is_followed = !operation->common.is_opaque && !is_narrow;
    switch (raw->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return is_followed ? FLOW_BRANCH : FLOW_STOP;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return !is_followed ? FLOW_STOP : operation->common.target ? FLOW_JUMP : FLOW_JUMP_COMPUTED;
    case ZYDIS_CATEGORY_CALL:
        return is_followed ? FLOW_CALL : FLOW_STOP;
    case ZYDIS_CATEGORY_RET:
        return is_followed ? FLOW_RETURN : FLOW_STOP;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_IO:
    case ZYDIS_CATEGORY_IOSTRINGOP:
        return FLOW_STOP;
    default:
        break;
    }
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_CLZERO: /* Zydis does not tell that it writes */
    case ZYDIS_MNEMONIC_STD:    /* strings are taken to run upwards */
        return FLOW_STOP;
    default:
        return FLOW_NEXT;
    }
}

/* Encodings that no compiler makes, and on which processors and Zydis do not all agree. */
static bool is_oddity(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operands) {
    if (raw->mnemonic == ZYDIS_MNEMONIC_PAUSE) /* AMD would exchange with R8 */
        return raw->raw.rex.B;
    if (raw->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return raw->attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE;
    for (unsigned i = 0; i < raw->operand_count; i++) /* Zydis 4.0 sees this base where there is none */
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[i].mem.base == ZYDIS_REGISTER_R13D)
            return !raw->raw.modrm.mod;
    return false;
}

/* The size of what these save depends on the processor. */
enum { LARGEST_SAVED_STATE = 12 << 10 };

void x86_decode_operation(const struct arch *arch, struct span bytes, struct emulated_operation *common) {
    struct x86_operation *operation = (struct x86_operation *)common;
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!x86_decode_fully(arch, bytes, &raw, operands))
        return;
    common->size = raw.length;
    if (is_oddity(&raw, operands))
        return;
    common->flow = FLOW_NEXT;
    common->is_pause = raw.mnemonic == ZYDIS_MNEMONIC_PAUSE;
    if (does_nothing(&raw))
        return;
    operation->mnemonic = (uint16_t)raw.mnemonic;
    operation->size = raw.operand_width / 8;
    operation->condition = raw.opcode & 0xf;
    operation->visible_count = raw.operand_count_visible;
    operation->repeats =
        raw.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    operation->ignores_inputs = ignores_inputs(&raw, operands);
    const ZydisAccessedFlags *flags = raw.cpu_flags;
    if (flags) {
        operation->flags_read = flags->tested & STATUS_FLAGS;
        operation->flags_written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
    }
    bool uses_stack = describe_operands(arch, &raw, operands, operation);
    if (raw.meta.category == ZYDIS_CATEGORY_XSAVE || raw.meta.category == ZYDIS_CATEGORY_XSAVEOPT)
        operation->places[0].size = LARGEST_SAVED_STATE;
    if (raw.meta.category == ZYDIS_CATEGORY_STRINGOP)
        for (unsigned i = 0; i < operation->place_count; i++)
            common->written |= register_bit(operation->places[i].form.base);

    x86_handler *handler = x86_moving_handler(&raw);
    operation->interpret = handler ? handler : x86_arithmetic_handler(raw.mnemonic);
    common->is_opaque |= !operation->interpret;
    if (common->is_opaque)
        operation->interpret = x86_opaque;
    common->flow = (uint8_t)(uses_stack && common->is_opaque ? FLOW_STOP : flow_of(&raw, operation));
}
