/* A processor's registers and conventions as data, so that any host reads any target.
 * Registers have their DWARF numbers everywhere. */
#pragma once
#include "base/memory.h"

#define MAX_REGISTERS 33
#ifndef DECODES_X86
#define DECODES_X86 1
#endif

/* Stored in captures. */
enum arch_id { ARCH_UNKNOWN, ARCH_X86_64, ARCH_X86, ARCH_AARCH64, ARCH_ARM };

struct arch {
    enum arch_id id;
    const char *name;
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t register_count;
    uint8_t stack_pointer, frame_pointer, program_counter;
    uint64_t preserved_by_calls; /* a bit for each register */
    uint8_t system_call_number, system_call_arguments[6];
    uint8_t perf_number[MAX_REGISTERS]; /* each register's bit in perf_event_attr.sample_regs_user */
    uint8_t link_register;              /* where a call leaves the return address; 0 if it is pushed */
    uint64_t code_tag_bits;             /* of a pointer to code, that are no part of the address */
};

struct registers {
    uint64_t known; /* a bit for each register */
    uint64_t value[MAX_REGISTERS];
};

/* NULL for one that is not supported. */
const struct arch *arch_by_id(uint64_t id);
const struct arch *arch_by_elf(uint16_t machine, unsigned word_size);
/* What this machine's processes with that word size are. */
const struct arch *arch_of_host(unsigned word_size);

static inline uint64_t register_bit(unsigned number) {
    return (uint64_t)1 << number;
}

static inline bool register_is_known(const struct registers *registers, uint64_t number) {
    return number < MAX_REGISTERS && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value) {
    registers->value[number] = value;
    registers->known |= register_bit(number);
}

static inline uint64_t arch_word(const struct arch *arch, uint64_t value) {
    return arch->word_size == 4 ? (uint32_t)value : value;
}

/* `arch` may be NULL. */
static inline uint64_t arch_code_address(const struct arch *arch, uint64_t pointer) {
    return arch ? pointer & ~arch->code_tag_bits : pointer;
}

/* Other code is unwound by its tables alone. */
static inline bool arch_has_decoder(const struct arch *arch) {
    return DECODES_X86 || arch->link_register;
}
