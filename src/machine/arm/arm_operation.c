/* What ARM, Thumb and AArch64 instructions cost, and their text, through Capstone. */
#include "base/text.h"
#include "machine/arm/arm_flow.h"
#include "machine/operation.h"

#include <capstone/capstone.h>
#include <ctype.h>

enum { FLAGS_BIT = 63, FIRST_VECTOR_BIT = 32, VECTOR_BITS = 31 };

struct decoder {
    csh handle;
    cs_insn *found;
};

/* They last, and follow a Thumb IT block from one call to the next. NULL if it cannot be decoded. */
static const struct decoder *decode(const struct arch *arch, struct span bytes, uint64_t address) {
    static __thread struct decoder decoders[3];
    bool is_wide = arch->id == ARCH_AARCH64, is_thumb = !is_wide && address & 1;
    struct decoder *decoder = &decoders[is_wide ? 2 : is_thumb];
    if (!decoder->found && !cs_open(is_wide ? CS_ARCH_ARM64 : CS_ARCH_ARM,
                                    is_thumb ? CS_MODE_THUMB : CS_MODE_ARM, &decoder->handle)) {
        cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
        decoder->found = cs_malloc(decoder->handle);
    }
    address -= is_thumb;
    return decoder->found &&
                   cs_disasm_iter(decoder->handle, &bytes.bytes, &bytes.size, &address, decoder->found)
               ? decoder
               : NULL;
}

/* In 32-bit code, q0 is d0 and d1, and d0 is s0 and s1. Each d register has a bit. */
static uint64_t bits_of(const struct arch *arch, const char *name) {
    static const char *const arm_names[] = {"sb", "sl", "fp", "ip", "sp", "lr", "pc"};
    bool is_wide = arch->id == ARCH_AARCH64;
    if (!name || IS_ANY(name, "xzr", "wzr", "itstate", "fpscr"))
        return 0;
    if (isdigit((unsigned char)name[1])) {
        unsigned number = (unsigned)strtoul(name + 1, NULL, 10) % 32, first = is_wide || *name == 'd' ? number
                                                                              : *name == 's' ? number / 2
                                                                                             : 2 * number;
        return strchr("xwr", *name) ? register_bit(number)
                                    : register_bit(FIRST_VECTOR_BIT + first % VECTOR_BITS) |
                                          (!is_wide && *name == 'q'
                                               ? register_bit(FIRST_VECTOR_BIT + (first + 1) % VECTOR_BITS)
                                               : 0);
    }
    if (is_wide && IS_ANY(name, "fp", "lr", "sp", "wsp"))
        return register_bit(*name == 'f'   ? arch->frame_pointer
                            : *name == 'l' ? arch->link_register
                                           : arch->stack_pointer);
    for (unsigned i = 0; i < COUNT_OF(arm_names); i++)
        if (!strcmp(name, arm_names[i]))
            return register_bit(9 + i);
    return register_bit(FLAGS_BIT);
}

/* Capstone 4 says that comparisons write their first operand, and that moves read theirs. */
static void describe_registers(const struct arch *arch, const struct decoder *decoder,
                               struct operation *operation) {
    const char *name = decoder->found->mnemonic;
    cs_regs read, written;
    uint8_t read_count = 0, written_count = 0;
    cs_regs_access(decoder->handle, decoder->found, read, &read_count, written, &written_count);
    while (read_count--)
        operation->reads |= bits_of(arch, cs_reg_name(decoder->handle, read[read_count]));
    while (written_count--)
        operation->writes |= bits_of(arch, cs_reg_name(decoder->handle, written[written_count]));
    if (STARTS_WITH_ANY(name, "cmp", "cmn", "tst", "fcmp", "ccm")) {
        operation->reads |= operation->writes & ~register_bit(FLAGS_BIT);
        operation->writes = register_bit(FLAGS_BIT);
    }
}

static void describe_memory(const struct arch *arch, const cs_insn *found, bool is_thumb,
                            struct operation *operation) {
    const char *name = found->mnemonic + (found->mnemonic[0] == 'v'), *place = strstr(found->op_str, " [");
    bool is_wide = arch->id == ARCH_AARCH64, is_pair = STARTS_WITH_ANY(name, "ldp", "stp");
    operation->loads = STARTS_WITH_ANY(name, "ld", "pop");
    operation->stores = STARTS_WITH_ANY(name, "st", "push");
    if (!operation->loads && !operation->stores)
        return;
    bool is_fixed = place && (strchr(place, '#') == place + strcspn(place, ",") + 2 || !strchr(place, ','));
    operation->uses_frame = is_fixed && !is_pair && !strchr(place, '!') && !strstr(place, "],") &&
                            starts_with(place + 2, is_wide    ? "sp"
                                                   : is_thumb ? "r7"
                                                              : "fp");
    operation->uses_stack =
        is_fixed ? STARTS_WITH_ANY(place + 2, "sp", "pc") || (is_wide && starts_with(place + 2, "x29"))
                 : !place && (is_wide || *name == 'p' || starts_with(found->op_str, "sp"));
}

/* 0 for one number, even in a vector register. */
static uint16_t vector_bits_of(const struct arch *arch, const cs_insn *found) {
    const char *operands = found->op_str, *kind = strchr(found->mnemonic, '.');
    if (arch->id == ARCH_AARCH64)
        return *operands == 'q' || strstr(operands, ".16b") || strstr(operands, ".8h") ||
                       strstr(operands, ".4s") || strstr(operands, ".2d")
                   ? 128
               : strstr(operands, ".8b") || strstr(operands, ".4h") || strstr(operands, ".2s") ? 64
                                                                                               : 0;
    if (found->mnemonic[0] != 'v')
        return 0;
    bool is_list = *operands == '{' && isdigit((unsigned char)found->mnemonic[3]);
    return strchr(operands, 'q') || (is_list && strchr(operands, ',') < strchr(operands, '}')) ? 128
           : is_list || (*operands == 'd' && kind && !strstr(kind, "f64"))                     ? 64
                                                                                               : 0;
}

static enum operation_kind kind_of(const char *name, const struct operation *operation) {
    if (IS_ANY(name, "yield", "wfe"))
        return OPERATION_PAUSE;
    if (STARTS_WITH_ANY(name, "ldrex", "strex", "ldx", "ldax", "stx", "stlx", "cas", "swp", "ldadd", "dmb"))
        return OPERATION_ATOMIC;
    if (operation->flow != FLOW_NEXT)
        return OPERATION_BRANCH;
    if (strstr(name, "div") || (strstr(name, "sqrt") && !strstr(name, "rsqrt")))
        return OPERATION_SLOW;
    if (operation->loads || operation->stores ||
        STARTS_WITH_ANY(name, "mov", "fmov", "umov", "dup", "vdup") ||
        (starts_with(name, "vmov") && !STARTS_WITH_ANY(name, "vmovl.", "vmovn")))
        return OPERATION_MOVE;
    if (operation->vector_bits)
        return OPERATION_VECTOR;
    if (strstr(name, "mul") || strstr(name, "mla") || strstr(name, "madd") || strstr(name, "msub") ||
        strstr(name, "cvt") || *name == 'f' || *name == 'v')
        return OPERATION_SCALAR;
    return operation->is_padding || !operation->writes ? OPERATION_OTHER : OPERATION_INTEGER;
}

/* Capstone 4 does not know the instructions from ARMv8.1 on. */
static enum operation_kind kind_of_newer(struct span bytes) {
    struct cursor cursor = cursor_over(bytes);
    uint32_t word = cursor_u32(&cursor), group = field(word, 25, 4);
    return (word & 0x3f200c00) == 0x38200000 || (word & 0x3fa00000) == 0x08a00000 ? OPERATION_ATOMIC
           : group == 7 || group == 2                                             ? OPERATION_VECTOR
                                                                                  : OPERATION_OTHER;
}

struct operation arm_operation(const struct arch *arch, struct span bytes, uint64_t address) {
    bool is_wide = arch->id == ARCH_AARCH64, is_thumb = !is_wide && address & 1;
    const struct decoder *decoder = decode(arch, bytes, address);
    struct instruction instruction =
        (is_wide    ? aarch64_decode
         : is_thumb ? thumb_decode
                    : arm_decode)(span_part(bytes, 0, LESSER(bytes.size, 4)), address);
    struct operation operation = {address - is_thumb, arch_code_address(arch, instruction.target),
                                  .size = instruction.size, .flow = instruction.flow,
                                  .is_padding = instruction.is_padding};
    if (!decoder) {
        operation.kind = (uint8_t)(is_wide ? kind_of_newer(bytes) : OPERATION_OTHER);
        operation.vector_bits = operation.kind == OPERATION_VECTOR ? 128 : 0;
        return operation;
    }
    const cs_insn *found = decoder->found;
    if (!is_wide && found->detail->arm.cc != ARM_CC_AL && found->detail->arm.cc &&
        operation.flow != FLOW_NEXT && operation.flow != FLOW_CALL)
        operation.flow = FLOW_BRANCH;
    describe_registers(arch, decoder, &operation);
    describe_memory(arch, found, is_thumb, &operation);
    operation.vector_bits = vector_bits_of(arch, found);
    operation.kind = (uint8_t)kind_of(found->mnemonic, &operation);
    operation.sets_frame = instruction.move == MOVE_ADD && instruction.from == arch->stack_pointer &&
                           (is_wide || instruction.to == (is_thumb ? 7 : arch->frame_pointer));
    operation.uses_spare_registers = operation.writes & (is_wide ? 0x1ffU << 20 : 0xf << 5 & ~(1U << 7));
    return operation;
}

void arm_format(const struct arch *arch, struct span bytes, uint64_t address, struct buffer *text) {
    const struct decoder *decoder = decode(arch, bytes, address);
    if (decoder)
        buffer_format(text, "%s%s%s", decoder->found->mnemonic, *decoder->found->op_str ? " " : "",
                      decoder->found->op_str);
    else
        buffer_append(text, "(undecodable)");
}
