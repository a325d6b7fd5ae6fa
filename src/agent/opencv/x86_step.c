#include "agent/opencv/step.h"

#include <string.h>

enum { RAX = 0, RDX = 2, VECTORS = GENERAL_REGISTERS };
enum { EXTENDS_BASE = 1, EXTENDS_INDEX = 2, EXTENDS_REGISTER = 4, IS_WIDE = 8 }; /* of a REX prefix */
enum { PREFIX_NONE, PREFIX_66, PREFIX_F3, PREFIX_F2 };                           /* as VEX numbers them */
enum { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A };

struct decoder {
    const uint8_t *at;
    uint8_t rex, prefix, map, opcode, vex_register, extension;
    bool has_vex, is_256_bits, has_segment, is_relative;
    struct operand reg, rm; /* from the ModRM byte, as general registers */
};

static struct operand in_register(unsigned number) {
    return (struct operand){OPERAND_REGISTER, (uint8_t)number};
}

static struct operand as_vector(struct operand operand) {
    return operand.kind == OPERAND_REGISTER ? in_register(operand.base + VECTORS) : operand;
}

static struct operand take_constant(struct decoder *decoder, unsigned size) {
    uint64_t bits = 0;
    memcpy(&bits, decoder->at, size);
    decoder->at += size;
    return (struct operand){OPERAND_CONSTANT,
                            .number = (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size)};
}

static unsigned constant_size(const struct decoder *decoder, bool is_byte) {
    return is_byte ? 1 : decoder->prefix == PREFIX_66 && !(decoder->rex & IS_WIDE) ? 2 : 4;
}

static uint8_t extended(const struct decoder *decoder, unsigned bits, unsigned by) {
    return (uint8_t)((bits & 7) | (decoder->rex & by ? 8 : 0));
}

static void take_opcode(struct decoder *decoder) {
    uint8_t byte = *decoder->at++;
    for (int count = 0; count < 6 && byte && strchr("\x66\xf2\xf3\x2e\x3e\x64\xf0", byte); count++) {
        decoder->has_segment |= byte == 0x64;
        if (byte == 0x66 || byte == 0xf2 || byte == 0xf3)
            decoder->prefix = byte == 0x66 ? PREFIX_66 : byte == 0xf3 ? PREFIX_F3 : PREFIX_F2;
        byte = *decoder->at++;
    }
    if (byte >> 4 == 4) {
        decoder->rex = byte;
        byte = *decoder->at++;
    }
    if (byte == 0xc4 || byte == 0xc5) {
        uint8_t first = *decoder->at++, last = byte == 0xc4 ? *decoder->at++ : first & 0x7f;
        decoder->rex = (uint8_t)(((first ^ 0xff) >> 5 & (byte == 0xc4 ? 7 : 4)) | (last >> 7) * IS_WIDE);
        decoder->map = byte == 0xc4 ? first & 0x1f : MAP_0F;
        decoder->vex_register = (last ^ 0xff) >> 3 & 15;
        decoder->is_256_bits = last & 4;
        decoder->prefix = last & 3;
        decoder->has_vex = true;
        byte = *decoder->at++;
    } else if (byte == 0x0f) {
        byte = *decoder->at++;
        decoder->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        byte = decoder->map == MAP_0F ? byte : *decoder->at++;
    }
    decoder->opcode = byte;
}

static void take_operands(struct decoder *decoder) {
    uint8_t byte = *decoder->at++, mode = byte >> 6, base = byte & 7;
    decoder->extension = byte >> 3 & 7;
    decoder->reg = in_register(extended(decoder, byte >> 3, EXTENDS_REGISTER));
    decoder->rm = in_register(extended(decoder, base, EXTENDS_BASE));
    if (mode == 3)
        return;
    struct operand memory = {OPERAND_MEMORY, .index = ABSENT_REGISTER,
                             .is_thread_local = decoder->has_segment};
    decoder->is_relative = !mode && base == 5;
    if (base == 4) {
        uint8_t scaled = *decoder->at++, index = extended(decoder, scaled >> 3, EXTENDS_INDEX);
        memory.index = index == STACK_REGISTER ? ABSENT_REGISTER : index;
        memory.scale = (uint8_t)(1 << (scaled >> 6));
        base = scaled & 7;
    }
    bool has_base = mode || base != 5;
    memory.base = has_base ? extended(decoder, base, EXTENDS_BASE) : ABSENT_REGISTER;
    if (mode || !has_base)
        memory.number = take_constant(decoder, mode == 1 ? 1 : 4).number;
    decoder->rm = memory;
}

static struct step spoil(struct operand to) {
    return (struct step){ACTION_SPOIL, to};
}

/* Without a REX prefix, the byte registers 4 to 7 are parts of the first four. */
static struct step spoil_byte(const struct decoder *decoder, struct operand to) {
    return spoil(to.kind == OPERAND_REGISTER && !decoder->rex ? in_register(to.base & 3) : to);
}

static struct step if_wide(const struct decoder *decoder, enum action action, struct operand to,
                           struct operand from) {
    return decoder->rex & IS_WIDE ? (struct step){action, to, to, from} : spoil(to);
}

static struct step go_to(struct decoder *decoder, enum action action, unsigned size) {
    int64_t distance = take_constant(decoder, size).number;
    return (struct step){action, .target = (uintptr_t)decoder->at + (uintptr_t)distance};
}

static struct step arithmetic(const struct decoder *decoder, unsigned which, bool is_byte, struct operand to,
                              struct operand from) {
    enum { ADD = 0, SUB = 5, XOR = 6, CMP = 7 };
    if (which == CMP)
        return (struct step){ACTION_NONE};
    if (is_byte)
        return spoil_byte(decoder, to);
    if (which == XOR && to.kind == OPERAND_REGISTER && from.kind == OPERAND_REGISTER && to.base == from.base)
        return (struct step){ACTION_COPY, to, .from = {OPERAND_CONSTANT}};
    return if_wide(decoder,
                   which == ADD   ? ACTION_ADD
                   : which == SUB ? ACTION_SUBTRACT
                                  : ACTION_SPOIL,
                   to, from);
}

/* Opcodes F6, F7, FE and FF, which the ModRM byte extends. */
static struct step unary(struct decoder *decoder) {
    bool is_byte = !(decoder->opcode & 1);
    struct operand rm = decoder->rm;
    if (decoder->opcode >= 0xfe) {
        static const enum action actions[8] = {ACTION_SPOIL, ACTION_SPOIL, ACTION_CALL, [6] = ACTION_PUSH};
        return is_byte ? spoil_byte(decoder, rm) : (struct step){actions[decoder->extension], rm, .from = rm};
    }
    if (decoder->extension < 2) { /* test */
        take_constant(decoder, constant_size(decoder, is_byte));
        return (struct step){ACTION_NONE};
    }
    if (decoder->extension > 3) /* mul, div */
        return (struct step){ACTION_NONE, .also_spoiled = 1 << RAX | 1 << RDX};
    if (decoder->extension == 3 && !is_byte && decoder->rex & IS_WIDE) /* neg */
        return (struct step){ACTION_SUBTRACT, rm, {OPERAND_CONSTANT}, rm};
    return is_byte ? spoil_byte(decoder, rm) : spoil(rm);
}

static struct step plain_with_operands(struct decoder *decoder) {
    take_operands(decoder);
    uint8_t opcode = decoder->opcode;
    bool is_byte = !(opcode & 1);
    struct operand reg = decoder->reg, rm = decoder->rm, to = opcode & 2 ? reg : rm,
                   from = opcode & 2 ? rm : reg;
    switch (opcode) {
    case 0x00 ... 0x3f:
        return arithmetic(decoder, opcode >> 3, is_byte, to, from);
    case 0x80 ... 0x83:
        return arithmetic(decoder, decoder->extension, is_byte, rm,
                          take_constant(decoder, constant_size(decoder, opcode != 0x81)));
    case 0x69: /* imul */
    case 0x6b:
        take_constant(decoder, constant_size(decoder, opcode == 0x6b));
        return spoil(reg);
    case 0x63: /* movsxd */
        return spoil(reg);
    case 0x84 ... 0x85: /* test */
        return (struct step){ACTION_NONE};
    case 0x88 ... 0x8b:
        return is_byte ? spoil_byte(decoder, to) : if_wide(decoder, ACTION_COPY, to, from);
    case 0x8d:
        return if_wide(decoder, ACTION_ADDRESS, reg, rm);
    case 0xc0 ... 0xc1: /* shifts */
    case 0xd0 ... 0xd3:
        decoder->at += opcode < 0xd0;
        return is_byte ? spoil_byte(decoder, rm) : spoil(rm);
    case 0xc6 ... 0xc7:
        from = take_constant(decoder, constant_size(decoder, is_byte));
        return is_byte ? spoil_byte(decoder, rm) : if_wide(decoder, ACTION_COPY, rm, from);
    case 0xf6 ... 0xf7:
    case 0xfe ... 0xff:
        return unary(decoder);
    default:
        return (struct step){ACTION_STOP};
    }
}

static struct step plain(struct decoder *decoder) {
    uint8_t opcode = decoder->opcode;
    struct operand named = in_register(extended(decoder, opcode, EXTENDS_BASE));
    if (opcode < 0x40 && opcode & 4)
        return opcode & 2 ? (struct step){ACTION_STOP}
                          : arithmetic(decoder, opcode >> 3, !(opcode & 1), in_register(RAX),
                                       take_constant(decoder, constant_size(decoder, !(opcode & 1))));
    switch (opcode) {
    case 0x50 ... 0x57:
        return (struct step){ACTION_PUSH, .from = named};
    case 0x58 ... 0x5f:
        return (struct step){ACTION_POP, named};
    case 0x68:
    case 0x6a:
        return (struct step){ACTION_PUSH, .from = take_constant(decoder, opcode == 0x68 ? 4 : 1)};
    case 0x70 ... 0x7f:
        return go_to(decoder, ACTION_BRANCH, 1);
    case 0x90:
        return (struct step){named.base ? ACTION_STOP : ACTION_NONE};
    case 0x98 ... 0x99: /* cdqe, cqo */
        return spoil(in_register(opcode == 0x98 ? RAX : RDX));
    case 0xa8 ... 0xa9: /* test */
        take_constant(decoder, constant_size(decoder, opcode == 0xa8));
        return (struct step){ACTION_NONE};
    case 0xb0 ... 0xb7:
        decoder->at++;
        return spoil_byte(decoder, named);
    case 0xb8 ... 0xbf:
        return if_wide(decoder, ACTION_COPY, named,
                       take_constant(decoder, decoder->rex & IS_WIDE ? 8 : constant_size(decoder, false)));
    case 0xc3:
        return (struct step){ACTION_RETURN};
    case 0xc9:
        return (struct step){ACTION_LEAVE};
    case 0xe8:
        return go_to(decoder, ACTION_CALL, 4);
    case 0xe9:
    case 0xeb:
        return go_to(decoder, ACTION_JUMP, opcode == 0xe9 ? 4 : 1);
    default:
        return plain_with_operands(decoder);
    }
}

/* Only the lowest double or quadword of a vector is followed. */
static struct step vector(struct decoder *decoder) {
    uint8_t opcode = decoder->opcode, prefix = decoder->prefix;
    struct operand reg = as_vector(decoder->reg), rm = as_vector(decoder->rm),
                   left = decoder->has_vex ? in_register(decoder->vex_register + VECTORS) : reg;
    uint8_t more_words = decoder->is_256_bits ? 3 : 1;
    bool is_single = prefix == PREFIX_F3 && opcode <= 0x11;
    switch (opcode) {
    case 0x10: /* movsd, movups, movaps, movdqa and the like */
    case 0x28:
    case 0x6f:
        return (struct step){is_single ? ACTION_SPOIL : ACTION_COPY, reg, .from = rm};
    case 0x11:
    case 0x29:
    case 0x7f:
    case 0xd6:
        return (struct step){is_single ? ACTION_SPOIL : ACTION_COPY, rm, .from = reg,
                             .more_words =
                                 is_single || prefix == PREFIX_F2 || opcode == 0xd6 ? 0 : more_words};
    case 0x13: /* movlps, movhps, movntps, movntdq */
    case 0x17:
    case 0x2b:
    case 0xe7:
        return (struct step){ACTION_SPOIL, rm, .more_words = opcode < 0x2b ? 0 : more_words};
    case 0x2a: /* cvtsi2sd */
        return if_wide(decoder, prefix == PREFIX_F2 ? ACTION_COPY : ACTION_SPOIL, reg, decoder->rm);
    case 0x2c ... 0x2d: /* cvttsd2si */
        return prefix == PREFIX_F2 && decoder->rex & IS_WIDE
                   ? (struct step){ACTION_COPY, decoder->reg, .from = rm, .is_double = true}
                   : spoil(decoder->reg);
    case 0x2e ... 0x2f: /* comisd */
        return (struct step){ACTION_NONE};
    case 0x6e: /* movq */
        return if_wide(decoder, ACTION_COPY, reg, decoder->rm);
    case 0x7e:
        return prefix == PREFIX_F3 ? (struct step){ACTION_COPY, reg, .from = rm}
                                   : if_wide(decoder, ACTION_COPY, decoder->rm, reg);
    case 0x50: /* movmskpd, pmovmskb */
    case 0xd7:
        return spoil(decoder->reg);
    case 0x58 ... 0x59:
    case 0x5c:
    case 0x5e: {
        enum action action = opcode == 0x58 ? ACTION_ADD : opcode == 0x5c ? ACTION_SUBTRACT : ACTION_SCALE;
        return (struct step){prefix == PREFIX_F2 ? action : ACTION_SPOIL, reg, left, rm, .is_double = true};
    }
    case 0x70: /* shuffles and comparisons, with a constant */
    case 0xc2:
    case 0xc6:
        decoder->at++;
        return spoil(reg);
    default: {
        bool writes_register = (opcode >= 0x12 && opcode <= 0x16) || (opcode >= 0x51 && opcode <= 0x6d) ||
                               (opcode >= 0xd0 && opcode < 0xf7) || (opcode > 0xf7 && opcode < 0xff);
        return writes_register ? spoil(reg) : (struct step){ACTION_STOP};
    }
    }
}

static struct step escaped(struct decoder *decoder) {
    uint8_t opcode = decoder->opcode;
    if (decoder->map == MAP_0F && opcode >> 4 == 8)
        return go_to(decoder, ACTION_BRANCH, 4);
    if (decoder->map == MAP_0F && opcode == 0x77) /* vzeroupper */
        return (struct step){decoder->is_256_bits ? ACTION_STOP : ACTION_NONE};
    take_operands(decoder);
    if (decoder->map == MAP_0F38) /* fused multiplications */
        return opcode >= 0x96 && opcode <= 0xbf ? spoil(as_vector(decoder->reg)) : (struct step){ACTION_STOP};
    if (decoder->map != MAP_0F) { /* roundsd, pinsrq */
        decoder->at++;
        return opcode == 0x0b || opcode == 0x22 ? spoil(as_vector(decoder->reg)) : (struct step){ACTION_STOP};
    }
    switch (decoder->has_vex ? 0 : opcode) {
    case 0x18 ... 0x1f: /* prefetch, endbr64, nop */
        return (struct step){ACTION_NONE};
    case 0x40 ... 0x4f: /* cmov, imul, movzx, movsx */
    case 0xaf:
    case 0xb6 ... 0xb7:
    case 0xbe ... 0xbf:
        return spoil(decoder->reg);
    case 0x90 ... 0x9f: /* setcc */
        return spoil_byte(decoder, decoder->rm);
    default:
        return vector(decoder);
    }
}

struct step step_at(uintptr_t address) {
    struct decoder decoder = {(const uint8_t *)address}; // NOLINT(performance-no-int-to-ptr)
    take_opcode(&decoder);
    struct step step = decoder.map || decoder.has_vex ? escaped(&decoder) : plain(&decoder);
    step.next = (uintptr_t)decoder.at;
    struct operand *operands[] = {&step.to, &step.left, &step.from};
    for (size_t i = 0; decoder.is_relative && i < 3; i++)
        if (operands[i]->kind == OPERAND_MEMORY)
            operands[i]->number += (int64_t)step.next;
    return step;
}
