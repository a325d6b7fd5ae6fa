#include "symbols/plt.h"

#include "base/text.h"
#include "symbols/demangle.h"

#include <elf.h>

static bool is_plt(const struct elf_section *section) {
    return starts_with(section->name, ".plt") || !strcmp(section->name, ".iplt");
}

/* The slot that the instruction at `address` jumps through, or 0. */
static uint64_t slot_of_jump(const struct elf_image *image, struct code *code, uint64_t address) {
    const struct instruction *instruction = code_instruction(code, address);
    if (instruction->flow == FLOW_JUMP_IMPORTED)
        return instruction->target;
    if (image->arch->id != ARCH_X86 || !code_matches(code, address, "\xff\xa3", 2))
        return 0;
    /* jmp *offset(%ebx), where position-independent code keeps the address of its table. */
    const struct elf_section *table = elf_section_named(image, ".got.plt");
    table = table ? table : elf_section_named(image, ".got");
    struct cursor offset = cursor_over(elf_bytes_at(image, address + 2));
    return table ? (uint32_t)(table->address + cursor_u32(&offset)) : 0;
}

static uint64_t slot_of_stub(const struct elf_image *image, struct code *code, const struct elf_section *plt,
                             uint64_t address) {
    /* Stubs take 16 bytes, or 8 when they are nothing but the jump. */
    uint64_t slot = slot_of_jump(image, code, address - (address - plt->address) % 8);
    uint64_t start = address - (address - plt->address) % 16;
    for (uint64_t at = start; !slot && at < start + 16; at += GREATER(code_instruction(code, at)->size, 1))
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
