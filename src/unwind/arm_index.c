#include "unwind/arm_index.h"

#include "base/buffer.h"

#include <elf.h>

enum { ENTRY_SIZE = 8, CANNOT_UNWIND = 1, WORD = 4, SP = 13, LR = 14, PC = 15, FINISH = 0xb0 };
#define IS_COMPACT 0x80000000U

/* A 31-bit offset from the place where it is stored. */
static uint32_t target_of(uint64_t place, uint32_t word) {
    return (uint32_t)place + (uint32_t)((int32_t)(word << 1) >> 1);
}

/* The address of the second word of the entry that covers `address`, or 0. */
static uint64_t find_entry(const struct elf_image *image, uint64_t address) {
    const struct elf_segment *index = elf_segment_of_type(image, PT_ARM_EXIDX);
    uint64_t low = 0, high = index ? index->file_size / ENTRY_SIZE : 0;
    while (low < high) {
        uint64_t middle = (low + high) / 2, place = index->address + middle * ENTRY_SIZE;
        if ((target_of(place, elf_u32_at(image, place)) & ~1U) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index->address + low * ENTRY_SIZE - WORD : 0;
}

static void append_bytes(struct buffer *program, uint32_t word, unsigned count) {
    while (count--)
        buffer_byte(program, (uint8_t)(word >> 8 * count));
}

static bool read_program(const struct elf_image *image, uint64_t place, struct buffer *program) {
    uint32_t word = elf_u32_at(image, place);
    if (word == CANNOT_UNWIND)
        return false;
    if (!(word & IS_COMPACT))
        word = elf_u32_at(image, place = target_of(place, word));
    unsigned first_bytes = 3, more_words = 0;
    if (!(word & IS_COMPACT)) { /* a personality routine; GCC's are followed by a count and the program */
        word = elf_u32_at(image, place += WORD);
        more_words = word >> 24;
    } else if (word >> 24 & 0xf) {
        first_bytes = 2;
        more_words = word >> 16 & 0xff;
    }
    append_bytes(program, word, first_bytes);
    while (more_words--)
        append_bytes(program, elf_u32_at(image, place += WORD), WORD);
    return true;
}

/* Until the program ends, offsets count from the CFA's base register. */
static bool pop(struct rule_row *row, unsigned mask) {
    for (unsigned number = 0; number <= PC; number++) {
        if (mask >> number & 1) {
            row->registers[number] = (struct value_rule){RULE_AT_CFA, .offset = row->cfa.offset};
            row->cfa.offset += WORD;
        }
    }
    return mask && !(mask >> SP & 1);
}

static bool has_popped(const struct rule_row *row) {
    for (unsigned number = 0; number <= PC; number++)
        if (row->registers[number].kind != RULE_SAME)
            return true;
    return false;
}

static bool run_operation(uint8_t code, struct cursor *program, struct rule_row *row) {
    switch (code) {
    case 0x00 ... 0x7f:
        row->cfa.offset += (int64_t)((code & 0x3f) + 1) * (code & 0x40 ? -WORD : WORD);
        return true;
    case 0x80 ... 0x8f:
        return pop(row, ((code & 0xfU) << 8 | cursor_u8(program)) << 4);
    case 0x90 ... 0x9c: /* the frame pointer */
        row->cfa = (struct value_rule){RULE_REGISTER, .base = code & 0xf};
        return !has_popped(row);
    case 0xa0 ... 0xaf:
        return pop(row, ((2U << (code & 7)) - 1) << 4 | (code & 8 ? 1U << LR : 0));
    case 0xb1:
        return pop(row, cursor_u8(program) & 0xfU);
    case 0xb2:
        row->cfa.offset += 0x204 + (int64_t)cursor_uleb32(program) * WORD;
        return true;
    /* The rest pop floating-point registers. */
    case 0xb3:
    case 0xc8:
    case 0xc9:
        row->cfa.offset += 8 * ((cursor_u8(program) & 0xf) + 1) + (code == 0xb3 ? WORD : 0);
        return true;
    case 0xb8 ... 0xbf:
    case 0xd0 ... 0xd7:
        row->cfa.offset += 8 * ((code & 7) + 1) + (code < 0xd0 ? WORD : 0);
        return true;
    default:
        return false;
    }
}

bool arm_index_row_at(const struct elf_image *image, uint64_t address, struct rule_row *row) {
    uint64_t entry = find_entry(image, address);
    AUTO_BUFFER bytes = {0};
    if (!entry || !read_program(image, entry, &bytes))
        return false;
    struct cursor program = cursor_over(buffer_span(&bytes));
    for (uint8_t code; program.left && (code = cursor_u8(&program)) != FINISH;)
        if (!run_operation(code, &program, row))
            return false;
    for (unsigned number = 0; number <= PC; number++)
        row->registers[number].offset -= row->cfa.offset;
    row->return_column = row->registers[PC].kind == RULE_SAME ? LR : PC;
    return !program.failed;
}
