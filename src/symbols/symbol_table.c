#include "symbols/symbol_table.h"

#include "base/text.h"

#include <elf.h>

bool symbol_read(const struct elf_image *image, const struct elf_section *table, uint64_t index,
                 struct symbol *symbol) {
    bool is_wide = image->word_size == 8;
    struct cursor cursor = cursor_at(table->bytes, index * (is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
    struct span names =
        table->link < image->sections.count ? image->sections.items[table->link].bytes : (struct span){0};
    struct cursor name = cursor_at(names, cursor_u32(&cursor));
    /* The two sizes of entry have their fields in different orders. */
    struct cursor extent = cursor_over(cursor_take(&cursor, is_wide ? 0 : 8));
    uint8_t kind = (uint8_t)cursor_u16(&cursor);
    *symbol = (struct symbol){.name = cursor_text(&name),
                              .file = "",
                              .section = cursor_u16(&cursor),
                              .type = ELF64_ST_TYPE(kind),
                              .is_global = ELF64_ST_BIND(kind) != STB_LOCAL,
                              .is_exported_only = table->type == SHT_DYNSYM};
    if (is_wide)
        extent = cursor_over(cursor_take(&cursor, 16));
    symbol->address = cursor_unsigned(&extent, image->word_size);
    symbol->size = cursor_unsigned(&extent, image->word_size);
    return !cursor.failed;
}

static bool names_code(const struct elf_image *image, const struct symbol *symbol) {
    if (!*symbol->name || symbol->section == SHN_UNDEF)
        return false;
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        return true;
    /* Assembly often gives no type. With a dot or a leading dollar, it is a label inside a function. */
    return symbol->type == STT_NOTYPE && symbol->section < image->sections.count &&
           image->sections.items[symbol->section].flags & SHF_EXECINSTR && *symbol->name != '$' &&
           !strchr(symbol->name, '.');
}

static uint64_t name_key(const struct symbol *symbol) {
    return hash_bytes(0, symbol->name, strlen(symbol->name));
}

void symbol_table_add(struct symbol_table *table, const struct elf_image *image) {
    ARRAY_EACH (section, image->sections) {
        const char *file = "";
        struct symbol symbol;
        bool is_table = section->type == SHT_SYMTAB || section->type == SHT_DYNSYM;
        for (uint64_t index = 1; is_table && symbol_read(image, section, index, &symbol); index++) {
            if (symbol.type == STT_FILE)
                file = symbol.name;
            if (!names_code(image, &symbol))
                continue;
            symbol.file = symbol.is_global ? "" : file;
            table->is_full |= !symbol.is_exported_only;
            ARRAY_PUSH(table->symbols, symbol);
        }
    }
}

/* Of several names for one address, users know the public one, with the fewest underscores. */
static int compare_symbols(const void *left, const void *right) {
    const struct symbol *a = left, *b = right;
    int order = ORDER(a->address, b->address);
    order = order ? order : ORDER(!a->size, !b->size);
    order = order ? order : ORDER(b->is_global, a->is_global);
    order = order ? order : ORDER(strspn(a->name, "_"), strspn(b->name, "_"));
    order = order ? order : ORDER(strcspn(a->name, "@"), strcspn(b->name, "@"));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : ORDER(a->is_exported_only, b->is_exported_only);
}

void symbol_table_sort(struct symbol_table *table) {
    ARRAY_SORT(table->symbols, compare_symbols);
    size_t kept = 0;
    uint64_t covered_until = 0;
    ARRAY_EACH (symbol, table->symbols) {
        bool is_alias = kept && table->symbols.items[kept - 1].address == symbol->address;
        if (is_alias || (!symbol->size && symbol->address < covered_until))
            continue;
        covered_until = GREATER(covered_until, symbol->address + symbol->size);
        if (*symbol->file)
            map_put_id(&table->local_name_counts, name_key(symbol),
                       map_id(&table->local_name_counts, name_key(symbol)) + 1);
        table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
}

void symbol_table_deinit(struct symbol_table *table) {
    ARRAY_FREE(table->symbols);
    map_deinit(&table->local_name_counts);
}

const struct symbol *symbol_before(const struct symbol_table *table, uint64_t address) {
    size_t before = ARRAY_COUNT_AT_MOST(table->symbols, address);
    return before ? &table->symbols.items[before - 1] : NULL;
}

const struct symbol *symbol_covering(const struct symbol_table *table, uint64_t address) {
    enum { MOST_NESTED = 8 }; /* assembly may have several entries into one body */
    size_t before = ARRAY_COUNT_AT_MOST(table->symbols, address);
    for (int tries = 0; before && tries < MOST_NESTED; tries++) {
        const struct symbol *symbol = &table->symbols.items[--before];
        if (address - symbol->address < symbol->size)
            return symbol;
    }
    return NULL;
}

const char *symbol_distinction(const struct symbol_table *table, const struct symbol *symbol) {
    return map_id(&table->local_name_counts, name_key(symbol)) > 1 ? symbol->file : "";
}
