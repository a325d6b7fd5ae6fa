#include "symbols/pe_symbols.h"

#include "binary/pe_image.h"
#include "unwind/pdata.h"

#include <elf.h>

enum { SYMBOL_SIZE = 18, IS_FUNCTION = 0x20, CLASS_EXTERNAL = 2, CLASS_STATIC = 3, CLASS_FILE = 103 };

/* Neither kind has a size, but the unwind data does. */
static void add_symbol(struct symbol_table *table, const struct elf_image *image, struct symbol symbol) {
    struct pdata_function function;
    if (pdata_find(image, symbol.address, &function) && function.start == symbol.address)
        symbol.size = function.end - function.start;
    symbol.type = STT_FUNC;
    table->is_full |= !symbol.is_exported_only;
    ARRAY_PUSH(table->symbols, symbol);
}

/* A name that does not fit is four zeroes and its place in the string table. */
static const char *name_in(const struct elf_image *image, struct span field, struct arena *texts) {
    struct cursor cursor = cursor_over(field);
    if (!cursor_u32(&cursor)) {
        struct cursor name = cursor_at(image->pe.strings, cursor_u32(&cursor));
        return cursor_text(&name);
    }
    return memcpy(arena_allocate(texts, field.size + 1), field.bytes, field.size);
}

static void add_coff_symbols(struct symbol_table *table, const struct elf_image *image, struct arena *texts) {
    const char *file = "";
    AUTO_MAP file_counts = {0};
    uint32_t unit = 0;
    for (struct cursor cursor = cursor_over(image->pe.symbols); cursor.left >= SYMBOL_SIZE;) {
        struct span name = cursor_take(&cursor, 8);
        uint32_t offset = cursor_u32(&cursor);
        size_t section = (size_t)cursor_u16(&cursor) - 1;
        bool is_function = cursor_u16(&cursor) == IS_FUNCTION;
        uint8_t class = cursor_u8(&cursor);
        struct span extra = cursor_take(&cursor, (uint64_t)cursor_u8(&cursor) * SYMBOL_SIZE);
        if (class == CLASS_FILE && extra.size) {
            file = name_in(image, extra, texts);
            unit = count_one_more(&file_counts, file);
        }
        if (section >= image->sections.count || !(image->sections.items[section].flags & SHF_EXECINSTR) ||
            !(class == CLASS_EXTERNAL || (class == CLASS_STATIC && is_function)))
            continue;
        struct symbol symbol = {image->sections.items[section].address + offset,
                                .name = name_in(image, name, texts),
                                .file = class == CLASS_STATIC ? file : "",
                                .unit = class == CLASS_STATIC ? unit : 0,
                                .is_global = class == CLASS_EXTERNAL,
                                .is_weak = !is_function};
        if (*symbol.name && *symbol.name != '.')
            add_symbol(table, image, symbol);
    }
}

/* An incremental link puts a table of jumps before the code, and exports those. */
static uint64_t past_link_table(const struct elf_image *image, uint64_t address) {
    enum { JUMP = 0xe9, JUMP_SIZE = 5 };
    struct span before = elf_bytes_at(image, address - JUMP_SIZE), here = elf_bytes_at(image, address);
    if (here.size <= JUMP_SIZE || here.bytes[0] != JUMP ||
        (here.bytes[JUMP_SIZE] != JUMP && !(before.size && before.bytes[0] == JUMP)))
        return address;
    struct cursor distance = cursor_at(here, 1);
    return address + JUMP_SIZE + (uint64_t)(int32_t)cursor_u32(&distance);
}

void add_pe_symbols(struct symbol_table *table, const struct elf_image *image, struct arena *texts) {
    struct pe_export export;
    /* Plain names that share an address are mostly aliases, as NtClose and ZwClose are. */
    for (uint32_t position = 0; pe_next_export(image, &position, &export);)
        add_symbol(table, image,
                   (struct symbol){past_link_table(image, export.address), 0, export.name, "",
                                   .is_global = true, .is_weak = true, .is_exported_only = true});
    add_coff_symbols(table, image, texts);
}
