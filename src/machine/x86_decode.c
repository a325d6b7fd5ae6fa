#include "machine/instruction.h"
#include "machine/x86_zydis.h"

struct decoded {
    const struct arch *arch;
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* The number of the general register that holds `name`. */
static uint8_t enclosing_register(const struct arch *arch, ZydisRegister name) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    return x86_register_number(arch, whole - ZYDIS_REGISTER_RAX);
}

static uint8_t whole_register(const struct arch *arch, ZydisRegister name) {
    ZydisRegisterClass wanted = arch->word_size == 8 ? ZYDIS_REGCLASS_GPR64 : ZYDIS_REGCLASS_GPR32;
    return ZydisRegisterGetClass(name) == wanted ? enclosing_register(arch, name) : NO_REGISTER;
}

static uint8_t register_operand(const struct decoded *decoded, int index) {
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(decoded->arch, operand->reg.value)
                                                        : NO_REGISTER;
}

/* The base of an operand of the form [register + constant]. */
static uint8_t base_of_operand(const struct decoded *decoded, int index) {
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    bool is_simple = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
                     operand->mem.index == ZYDIS_REGISTER_NONE && operand->mem.segment != ZYDIS_REGISTER_FS &&
                     operand->mem.segment != ZYDIS_REGISTER_GS;
    return is_simple ? whole_register(decoded->arch, operand->mem.base) : NO_REGISTER;
}

static void set_move(struct instruction *instruction, enum move move, uint8_t to, uint8_t from,
                     int64_t offset) {
    bool needs_both = move == MOVE_ADD || move == MOVE_LOAD || move == MOVE_STORE;
    if (instruction->move || (needs_both && (to == NO_REGISTER || from == NO_REGISTER)))
        return;
    instruction->move = (uint8_t)move;
    instruction->to = to;
    instruction->from = from;
    instruction->offset = (int32_t)offset;
    instruction->clobbered = 0;
}

static void describe_move(const struct decoded *decoded, struct instruction *instruction) {
    const ZydisDecodedOperand *operands = decoded->operands;
    uint8_t first = register_operand(decoded, 0), second = register_operand(decoded, 1);
    switch (decoded->raw.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        set_move(instruction, MOVE_ADD, first, second, 0);
        set_move(instruction, MOVE_LOAD, first, base_of_operand(decoded, 1), operands[1].mem.disp.value);
        set_move(instruction, MOVE_STORE, base_of_operand(decoded, 0), second, operands[0].mem.disp.value);
        break;
    case ZYDIS_MNEMONIC_LEA:
        set_move(instruction, MOVE_ADD, first, base_of_operand(decoded, 1), operands[1].mem.disp.value);
        break;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            set_move(instruction, MOVE_ADD, first, first,
                     decoded->raw.mnemonic == ZYDIS_MNEMONIC_ADD ? operands[1].imm.value.s
                                                                 : -operands[1].imm.value.s);
        break;
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
        set_move(instruction, MOVE_PUSH, NO_REGISTER,
                 decoded->raw.operand_count_visible ? first : NO_REGISTER, 0);
        break;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
        set_move(instruction, MOVE_POP, decoded->raw.operand_count_visible ? first : NO_REGISTER, NO_REGISTER,
                 0);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        set_move(instruction, MOVE_LEAVE, NO_REGISTER, NO_REGISTER, 0);
        break;
    default:
        break;
    }
}

static bool traps(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_HLT ||
           mnemonic == ZYDIS_MNEMONIC_UD0 || mnemonic == ZYDIS_MNEMONIC_UD1 || mnemonic == ZYDIS_MNEMONIC_UD2;
}

static void describe_flow(const struct decoded *decoded, uint64_t address, struct instruction *instruction) {
    const ZydisDecodedOperand *operand = &decoded->operands[0];
    bool is_direct = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    ZyanU64 target = 0;
    switch (decoded->raw.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        ZydisCalcAbsoluteAddress(&decoded->raw, operand, address, &target);
        instruction->flow = is_direct ? FLOW_BRANCH : FLOW_NEXT;
        break;
    case ZYDIS_CATEGORY_UNCOND_BR: {
        bool is_fixed = ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded->raw, operand, address, &target));
        instruction->flow = !is_fixed ? FLOW_JUMP_COMPUTED : is_direct ? FLOW_JUMP : FLOW_JUMP_IMPORTED;
        break;
    }
    case ZYDIS_CATEGORY_CALL:
        if (is_direct)
            ZydisCalcAbsoluteAddress(&decoded->raw, operand, address, &target);
        /* 32-bit code calls the next instruction to learn its own address. */
        if (is_direct && target == address + instruction->size) {
            set_move(instruction, MOVE_PUSH, NO_REGISTER, NO_REGISTER, 0);
            return;
        }
        instruction->flow = FLOW_CALL;
        instruction->clobbered =
            ~(uint32_t)(decoded->arch->preserved_by_calls | register_bit(decoded->arch->stack_pointer));
        break;
    case ZYDIS_CATEGORY_RET:
        instruction->flow = decoded->raw.mnemonic == ZYDIS_MNEMONIC_RET ? FLOW_RETURN : FLOW_STOP;
        instruction->offset = is_direct ? (int32_t)operand->imm.value.u : 0;
        instruction->clobbered = 0;
        break;
    default:
        instruction->flow = traps(decoded->raw.mnemonic) ? FLOW_STOP : FLOW_NEXT;
    }
    instruction->target = target;
}

static uint8_t wide_register(const struct decoded *decoded, int index) {
    const ZydisDecodedOperand *operand = &decoded->operands[index];
    bool is_wide = index < decoded->raw.operand_count && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                   operand->size >= 32;
    return is_wide ? enclosing_register(decoded->arch, operand->reg.value) : NO_REGISTER;
}

static void describe_assignment(const struct decoded *decoded, struct instruction *instruction) {
    uint8_t to = wide_register(decoded, 0), from = wide_register(decoded, 1);
    bool moves = decoded->raw.mnemonic == ZYDIS_MNEMONIC_MOV,
         clears = decoded->raw.mnemonic == ZYDIS_MNEMONIC_XOR && to == from;
    bool moves_constant = moves && decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    instruction->is_assignment =
        to != NO_REGISTER && (clears || moves_constant || (moves && from != NO_REGISTER));
    instruction->assigned_to = to;
    instruction->assigned_from = instruction->is_assignment && moves ? from : NO_REGISTER;
    instruction->assigned_constant = moves_constant ? (uint32_t)decoded->operands[1].imm.value.u : 0;
}

struct instruction x86_decode(const struct arch *arch, struct span bytes, uint64_t address) {
    struct decoded decoded;
    decoded.arch = arch;
    if (!x86_decode_fully(arch, bytes, &decoded.raw, decoded.operands))
        return (struct instruction){.flow = FLOW_STOP};

    struct instruction instruction = {
        .size = decoded.raw.length,
        .flow = FLOW_NEXT,
        .is_padding =
            decoded.raw.mnemonic == ZYDIS_MNEMONIC_NOP || decoded.raw.mnemonic == ZYDIS_MNEMONIC_INT3,
    };
    for (int i = 0; i < decoded.raw.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        uint8_t written = enclosing_register(arch, operand->reg.value);
        if (written != NO_REGISTER)
            instruction.clobbered |= 1U << written;
    }
    describe_move(&decoded, &instruction);
    describe_assignment(&decoded, &instruction);
    describe_flow(&decoded, address, &instruction);
    return instruction;
}
