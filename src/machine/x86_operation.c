#include "base/text.h"
#include "machine/operation.h"
#include "machine/x86_zydis.h"

struct decoded {
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(const struct arch *arch, struct span bytes, struct decoded *decoded) {
    return x86_decode_fully(arch, bytes, &decoded->raw, decoded->operands);
}

static ZydisRegister whole(ZydisRegister name) {
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
}

static uint64_t bit_of(ZydisRegister name) {
    enum { FLAGS_BIT = 16, FIRST_VECTOR_BIT = 32 };
    ZydisRegister enclosing = whole(name);
    if (enclosing >= ZYDIS_REGISTER_RAX && enclosing <= ZYDIS_REGISTER_R15)
        return (uint64_t)1 << (enclosing - ZYDIS_REGISTER_RAX);
    if (enclosing >= ZYDIS_REGISTER_ZMM0 && enclosing <= ZYDIS_REGISTER_ZMM31)
        return (uint64_t)1 << (FIRST_VECTOR_BIT + enclosing - ZYDIS_REGISTER_ZMM0);
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS ? 1 << FLAGS_BIT : 0;
}

static void describe_memory(const ZydisDecodedOperand *operand, struct operation *operation) {
    operation->reads |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
    bool is_fixed = operand->mem.index == ZYDIS_REGISTER_NONE;
    operation->uses_frame |=
        is_fixed && whole(operand->mem.base) == ZYDIS_REGISTER_RBP && operand->mem.disp.value;
    if (is_fixed && operand->mem.base == ZYDIS_REGISTER_RSP &&
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
        operation->stack_registers =
            bit_of(ZYDIS_REGISTER_RSP) |
            (operation->writes & bit_of(ZYDIS_REGISTER_RBP) && operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN
                 ? operation->writes
                 : 0);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return;
    operation->loads |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    operation->stores |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    operation->uses_stack = is_fixed && (whole(operand->mem.base) == ZYDIS_REGISTER_RSP ||
                                         (operand->mem.base == ZYDIS_REGISTER_RIP && !operation->stores));
}

static void describe_operands(const struct decoded *decoded, struct operation *operation) {
    for (const ZydisDecodedOperand *operand = decoded->operands;
         operand < decoded->operands + decoded->raw.operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && !operation->is_padding)
            describe_memory(operand, operation);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        uint64_t bit = bit_of(operand->reg.value);
        operation->reads |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? bit : 0;
        operation->writes |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? bit : 0;
        if (bit >> 32)
            operation->vector_bits =
                GREATER(operation->vector_bits,
                        ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
    }
    operation->uses_spare_registers =
        operation->writes & (bit_of(ZYDIS_REGISTER_R14) | bit_of(ZYDIS_REGISTER_R15));
    operation->sets_frame = decoded->raw.mnemonic == ZYDIS_MNEMONIC_MOV &&
                            operation->writes == bit_of(ZYDIS_REGISTER_RBP) &&
                            operation->reads == bit_of(ZYDIS_REGISTER_RSP) && !operation->loads;
}

static bool is_slow(const char *name) {
    return IS_ANY(name, "fsin", "fcos", "fsincos", "fptan", "fpatan", "fyl2x", "fyl2xp1", "f2xm1", "fprem",
                  "fprem1") ||
           strstr(name, "div") || (strstr(name, "sqrt") && !strstr(name, "rsqrt"));
}

/* Compilers also use vector registers for one number, and clear or mask those with whole-register logic. */
static enum operation_kind kind_with_vectors(const char *name, const struct operation *operation) {
    name += *name == 'v';
    if (starts_with(name, "mov") || starts_with(name, "lddqu") || starts_with(name, "zero"))
        return OPERATION_MOVE;
    bool is_of_one =
        (ends_with(name, "ss") || ends_with(name, "sd") || strstr(name, "ss2") || strstr(name, "sd2")) &&
        *name != 'p' && !starts_with(name, "broadcast");
    if (is_of_one)
        return OPERATION_SCALAR;
    bool is_logic = strstr(name, "xor") || starts_with(name, "and") || starts_with(name, "orp") ||
                    starts_with(name, "unpckl") || starts_with(name, "blendv");
    return is_logic && operation->vector_bits == 128 ? OPERATION_OTHER : OPERATION_VECTOR;
}

static enum operation_kind kind_of(const struct decoded *decoded, const struct operation *operation) {
    const ZydisDecodedInstruction *raw = &decoded->raw;
    const char *name = ZydisMnemonicGetString(raw->mnemonic);
    if (raw->mnemonic == ZYDIS_MNEMONIC_PAUSE)
        return OPERATION_PAUSE;
    if (raw->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (raw->mnemonic == ZYDIS_MNEMONIC_XCHG && operation->stores))
        return OPERATION_ATOMIC;
    if (raw->meta.category == ZYDIS_CATEGORY_STRINGOP && raw->attributes & ZYDIS_ATTRIB_HAS_REP &&
        operation->stores)
        return OPERATION_BLOCK_COPY;
    if (operation->flow != FLOW_NEXT)
        return OPERATION_BRANCH;
    if (is_slow(name))
        return OPERATION_SLOW;
    if (operation->vector_bits)
        return kind_with_vectors(name, operation);
    if (raw->meta.category == ZYDIS_CATEGORY_DATAXFER || raw->meta.category == ZYDIS_CATEGORY_PUSH ||
        raw->meta.category == ZYDIS_CATEGORY_POP)
        return OPERATION_MOVE;
    if (strstr(name, "mul") || raw->meta.category == ZYDIS_CATEGORY_X87_ALU ||
        raw->mnemonic == ZYDIS_MNEMONIC_CRC32)
        return OPERATION_SCALAR;
    return operation->is_padding || !operation->writes || raw->meta.category == ZYDIS_CATEGORY_SYSTEM ||
                   raw->meta.category == ZYDIS_CATEGORY_SYSCALL
               ? OPERATION_OTHER
               : OPERATION_INTEGER;
}

struct operation x86_operation(const struct arch *arch, struct span bytes, uint64_t address) {
    struct decoded decoded;
    if (!decode(arch, bytes, &decoded))
        return (struct operation){address, .flow = FLOW_STOP};
    struct instruction instruction = x86_decode(arch, bytes, address);
    struct operation operation = {address, instruction.target, .size = instruction.size,
                                  .flow = instruction.flow, .is_padding = instruction.is_padding};
    describe_operands(&decoded, &operation);
    operation.kind = (uint8_t)kind_of(&decoded, &operation);
    return operation;
}

void x86_format(const struct arch *arch, struct span bytes, uint64_t address, struct buffer *text) {
    struct decoded decoded;
    char line[256] = "(undecodable)";
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED);
    if (decode(arch, bytes, &decoded))
        ZydisFormatterFormatInstruction(&formatter, &decoded.raw, decoded.operands,
                                        decoded.raw.operand_count_visible, line, sizeof line, address, NULL);
    buffer_append(text, line);
}
