#include "symbols/plt.h"

#include "base/text.h"
#include "machine/arm/arm_flow.h"
#include "symbols/demangle.h"

#include <elf.h>

static bool is_plt(const struct elf_section *section) {
    return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt");
}

/* The slot that the instruction at `address` jumps through, or 0. */
static uint64_t slot_of_jump(const struct elf_image *image, struct code *code, uint64_t address) {
    struct instruction instruction = code_instruction(code, address);
    if (instruction.flow == FLOW_JUMP_IMPORTED)
        return instruction.target;
    if (image->arch->id != ARCH_X86 || !code_matches(code, address, "\xff\xa3", 2))
        return 0;
    /* jmp *offset(%ebx), where position-independent code keeps the address of its table. */
    const struct elf_section *table = elf_section_named(image, ".got.plt");
    table = table ? table : elf_section_named(image, ".got");
    return table ? (uint32_t)(table->address + elf_u32_at(image, address + 2)) : 0;
}

/* adrp x16, PAGE; ldr x17, [x16, #OFFSET]; and two or more that use those. */
static uint64_t slot_of_aarch64_stub(const struct elf_image *image, uint64_t address) {
    for (uint64_t at = address + (elf_u32_at(image, address) == 0xd503245f ? 4 : 0); at + 20 >= address && at;
         at -= 4) {
        uint32_t page = elf_u32_at(image, at), load = elf_u32_at(image, at + 4);
        if ((page & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211)
            return (at & ~0xfffULL) +
                   (uint64_t)(((int64_t)signed_field(page, 5, 19) * 4 + field(page, 29, 2)) * 4096) +
                   8 * (uint64_t)field(load, 10, 12);
    }
    return 0;
}

/* add ip, pc, #N; add ip, ip, #N, once or twice; ldr pc, [ip, #N]! */
static uint64_t slot_of_arm_stub(const struct elf_image *image, uint64_t address) {
    uint64_t at = address & ~3ULL;
    for (int back = 0; back < 3 && elf_u32_at(image, at) >> 12 != 0xe28fc; back++)
        at -= 4;
    uint32_t slot = (uint32_t)at + 8, word = elf_u32_at(image, at);
    if (word >> 12 != 0xe28fc)
        return 0;
    do {
        uint64_t doubled = field(word, 0, 8) * 0x100000001U;
        slot += (uint32_t)(doubled >> 2 * field(word, 8, 4));
        word = elf_u32_at(image, at += 4);
    } while (word >> 12 == 0xe28cc);
    return word >> 12 == 0xe5bcf ? slot + field(word, 0, 12) : 0;
}

static uint64_t slot_of_stub(const struct elf_image *image, struct code *code, const struct elf_section *plt,
                             uint64_t address) {
    if (image->arch->link_register)
        return (image->arch->id == ARCH_ARM ? slot_of_arm_stub : slot_of_aarch64_stub)(image, address);
    /* Stubs take 16 bytes, or 8 when they are nothing but the jump. */
    uint64_t slot = slot_of_jump(image, code, address - (address - plt->address) % 8);
    uint64_t start = address - (address - plt->address) % 16;
    for (uint64_t at = start; !slot && at < start + 16; at += GREATER(code_instruction(code, at).size, 1))
        slot = slot_of_jump(image, code, at);
    return slot;
}

static const char *bound_to(const struct elf_image *image, const struct symbol_table *symbols,
                            const struct elf_section *relocations, uint64_t slot) {
    unsigned word_size = image->word_size;
    for (struct cursor cursor = cursor_over(relocations->bytes); cursor.left;) {
        uint64_t place = cursor_unsigned(&cursor, word_size);
        uint64_t index = cursor_unsigned(&cursor, word_size) >> (word_size == 8 ? 32 : 8);
        uint64_t addend = relocations->type == SHT_RELA ? cursor_unsigned(&cursor, word_size) : 0;
        struct symbol symbol;
        if (place != slot)
            continue;
        if (index && relocations->link < image->sections.count &&
            symbol_read(image, &image->sections.items[relocations->link], index, &symbol))
            return symbol.name;
        /* With no symbol, it is the address of the code that picks an implementation for this processor. */
        const struct symbol *picker = symbol_before(symbols, addend);
        return picker && picker->address == addend ? picker->name : NULL;
    }
    return NULL;
}

char *plt_stub_name(const struct elf_image *image, const struct symbol_table *symbols, struct code *code,
                    uint64_t address) {
    const struct elf_section *plt = NULL;
    ARRAY_EACH (section, image->sections)
        if (address - section->address < section->size && is_plt(section))
            plt = section;
    if (!plt)
        return NULL;
    uint64_t slot = slot_of_stub(image, code, plt, address);
    const char *target = NULL;
    ARRAY_EACH (section, image->sections)
        if (slot && !target && (section->type == SHT_RELA || section->type == SHT_REL))
            target = bound_to(image, symbols, section, slot);
    AUTO_FREE char *name = readable_name(target ? target : "stub");
    return format_text("%s@plt", name);
}
