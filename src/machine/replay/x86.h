/* What the parts of the x86 interpreter share. */
#pragma once
#include "machine/replay/emulator.h"
#include "machine/x86_zydis.h"

enum {
    CARRY = ZYDIS_CPUFLAG_CF,
    PARITY = ZYDIS_CPUFLAG_PF,
    ZERO = ZYDIS_CPUFLAG_ZF,
    SIGN = ZYDIS_CPUFLAG_SF,
    OVERFLOW = ZYDIS_CPUFLAG_OF,
    STATUS_FLAGS = CARRY | PARITY | ZERO | SIGN | OVERFLOW,
};

enum { X86_OPERANDS = 4, X86_PLACES = 2 };

enum operand_kind { OPERAND_NONE, OPERAND_REGISTER, OPERAND_MEMORY, OPERAND_CONSTANT };

struct x86_operand {
    uint8_t kind, size;
    uint8_t number; /* of the register, or of the place */
    uint8_t at;     /* 1 for AH and its like */
};

struct x86_place {
    struct address_form form;
    uint16_t size;
    uint8_t flags; /* enum access_flag; 0 if only the address is wanted */
};

struct x86_step;

struct x86_operation {
    struct emulated_operation common;
    void (*interpret)(struct x86_step *step);
    uint64_t constant;
    uint64_t read; /* a bit for each register */
    uint32_t flags_read, flags_written;
    uint16_t mnemonic;
    uint8_t size; /* of the operands */
    uint8_t condition, visible_count, place_count;
    bool repeats;
    bool ignores_inputs; /* as in `xor eax, eax` */
    struct x86_operand operands[X86_OPERANDS];
    struct x86_place places[X86_PLACES];
};

/* One execution of an operation. */
struct x86_step {
    struct emulator *emulator;
    const struct x86_operation *operation;
    struct value addresses[X86_PLACES];
    uint64_t sources[X86_PLACES];
    enum outcome outcome;
};

typedef void x86_handler(struct x86_step *step);

/* In the order of their encodings. */
enum x86_register { X86_AX, X86_CX, X86_DX, X86_BX, X86_SP, X86_BP, X86_SI, X86_DI };

void x86_decode_operation(const struct arch *arch, struct span bytes, struct emulated_operation *common);
/* Both give NULL for an instruction that is not theirs. */
x86_handler *x86_moving_handler(const ZydisDecodedInstruction *instruction);
x86_handler *x86_arithmetic_handler(ZydisMnemonic mnemonic);
void x86_opaque(struct x86_step *step);

struct value x86_get(const struct x86_step *step, unsigned operand);
void x86_put(struct x86_step *step, unsigned operand, struct value value);
struct value x86_get_register(const struct x86_step *step, enum x86_register name, unsigned size);
void x86_put_register(struct x86_step *step, enum x86_register name, unsigned size, struct value value);

/* Sets the `defined` flags, as surely as `basis` is known. Others that the instruction writes are unknown. */
void x86_set_flags(struct x86_step *step, uint32_t defined, uint32_t bits, struct value basis);
/* 0 or 1, and a guess where the flags are unknown. */
struct value x86_condition(const struct emulator *emulator, unsigned condition);
bool x86_condition_is_unknown(const struct emulator *emulator, unsigned condition);
