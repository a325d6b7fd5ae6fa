/* The AArch64 interpreter. It takes an instruction's word apart as it runs it. */
#pragma once
#include "machine/arm/arm_flow.h"
#include "machine/replay/emulator.h"

enum { A64_LINK = 30, A64_SP = 31, A64_FIRST_VECTOR = 33 };
enum { A64_OVERFLOW = 1, A64_CARRY = 2, A64_ZERO = 4, A64_NEGATIVE = 8, A64_FLAGS = 15 };

/* Register 31 reads as zero, except where it is the stack pointer. */
static inline struct value a64_get(const struct emulator *emulator, uint32_t number, unsigned size) {
    return number == A64_SP ? value_known(0) : value_part(emulator->registers[number], 0, size);
}

static inline void a64_put(struct emulator *emulator, uint32_t number, unsigned size, struct value value) {
    if (number != A64_SP)
        emulator->registers[number] = value_part(value, 0, size);
}

/* Only their sources are kept, and the last shares those of the first. */
static inline struct value *a64_vector(struct emulator *emulator, uint32_t number) {
    return &emulator->registers[A64_FIRST_VECTOR + number % 32 % (EMULATED_REGISTERS - A64_FIRST_VECTOR)];
}

/* By the field that says UXTB to SXTX. */
struct value a64_extended(struct value value, uint32_t how, uint32_t shift);
/* 1 or 0; a guess if the flags are not known. */
struct value a64_condition(const struct emulator *emulator, uint32_t condition);
void a64_with_constant(struct emulator *emulator, uint32_t word, uint64_t address);
void a64_with_registers(struct emulator *emulator, uint32_t word);
void a64_load_or_store(struct emulator *emulator, uint32_t word, uint64_t address);
