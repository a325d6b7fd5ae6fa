#include "symbols/symbol_table.h"

#include "base/text.h"

#include <elf.h>

bool symbol_read(const struct elf_image *image, const struct elf_section *table, uint64_t index,
                 struct symbol *symbol) {
    bool is_wide = image->word_size == 8;
    struct cursor cursor =
        elf_cursor(image, table->bytes, index * (is_wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)));
    struct span names =
        table->link < image->sections.count ? image->sections.items[table->link].bytes : (struct span){0};
    struct cursor name = cursor_at(names, cursor_u32(&cursor));
    /* The two sizes of entry have their fields in different orders. */
    struct cursor extent = elf_cursor(image, cursor_take(&cursor, is_wide ? 0 : 8), 0);
    uint8_t kind = cursor_u8(&cursor);
    cursor_take(&cursor, 1); /* its visibility */
    *symbol = (struct symbol){.name = cursor_text(&name),
                              .file = "",
                              .section = cursor_u16(&cursor),
                              .type = ELF64_ST_TYPE(kind),
                              .is_global = ELF64_ST_BIND(kind) != STB_LOCAL,
                              .is_weak = ELF64_ST_BIND(kind) == STB_WEAK,
                              .is_exported_only = table->type == SHT_DYNSYM};
    if (is_wide)
        extent = elf_cursor(image, cursor_take(&cursor, 16), 0);
    symbol->address = cursor_unsigned(&extent, image->word_size);
    if (symbol->type == STT_FUNC)
        symbol->address = arch_code_address(image->arch, symbol->address);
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

uint64_t symbol_stem_key(const char *name) {
    return hash_bytes(0, name, strcspn(name, *name == '?' ? "" : ".@"));
}

static bool is_old_version(const struct symbol *symbol, const struct elf_section *versions, uint64_t index) {
    enum { HIDDEN_VERSION = 0x8000 };
    if (!symbol->is_exported_only || !versions)
        return strchr(symbol->name, '@') && !strstr(symbol->name, "@@");
    struct cursor version = cursor_at(versions->bytes, index * sizeof(uint16_t));
    return cursor_u16(&version) & HIDDEN_VERSION;
}

uint32_t count_one_more(struct map *counts, const char *name) {
    uint64_t key = hash_text(name);
    map_put_id(counts, key, map_id(counts, key) + 1);
    return map_id(counts, key);
}

void symbol_table_add(struct symbol_table *table, const struct elf_image *image) {
    const struct elf_section *versions = elf_section_named(image, ".gnu.version");
    AUTO_MAP file_counts = {0};
    AUTO_MAP fileless_counts = {0};
    ARRAY_EACH (section, image->sections) {
        const char *file = "";
        uint32_t unit = 0;
        struct symbol symbol;
        bool is_table = section->type == SHT_SYMTAB || section->type == SHT_DYNSYM;
        for (uint64_t index = 1; is_table && symbol_read(image, section, index, &symbol); index++) {
            if (symbol.type == STT_FILE) {
                file = symbol.name;
                unit = count_one_more(&file_counts, file);
            }
            if (!names_code(image, &symbol))
                continue;
            if (!symbol.is_global) {
                symbol.file = file;
                /* Where the files are stripped or merged by LTO, each repeat of a name is from another one.
                 */
                symbol.unit = *file ? unit : count_one_more(&fileless_counts, symbol.name);
                const char *renamed = strstr(symbol.name, ".lto_priv.");
                if (renamed)
                    symbol.unit = (uint32_t)strtoul(renamed + strlen(".lto_priv."), NULL, 10) + 1;
            }
            symbol.is_old_version = is_old_version(&symbol, versions, index);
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
    order = order ? order : ORDER(a->is_exported_only, b->is_exported_only);
    return order ? order : ORDER(!*a->file, !*b->file);
}

enum { GLOBAL_OWNER = 1, SEVERAL_OWNERS = 2 };

static uint32_t owner_of(const struct symbol *symbol) {
    return symbol->is_global ? GLOBAL_OWNER
                             : (uint32_t)hash_bytes(symbol->unit, symbol->file, strlen(symbol->file)) | 4;
}

static uint64_t home_key(const struct symbol *symbol, uint32_t owner) {
    return symbol_stem_key(symbol->name) ^ owner;
}

/* The pieces and clones of a global function are local symbols, such as "parse.cold". */
static bool is_piece_of_global(const struct symbol_table *table, const struct symbol *symbol) {
    return map_id(&table->homes, home_key(symbol, GLOBAL_OWNER)) &&
           !map_id(&table->homes, home_key(symbol, owner_of(symbol)));
}

static void find_owners(struct symbol_table *table) {
    ARRAY_EACH (symbol, table->symbols)
        if (!strchr(symbol->name, '.') || strstr(symbol->name, ".lto_priv."))
            map_put_id(&table->homes, home_key(symbol, owner_of(symbol)), 1);
    ARRAY_EACH (symbol, table->symbols) {
        uint64_t key = symbol_stem_key(symbol->name);
        uint32_t owner = is_piece_of_global(table, symbol) ? GLOBAL_OWNER : owner_of(symbol),
                 earlier = map_id(&table->owners, key);
        map_put_id(&table->owners, key, !earlier || earlier == owner ? owner : SEVERAL_OWNERS);
    }
}

void symbol_table_sort(struct symbol_table *table) {
    ARRAY_SORT(table->symbols, compare_symbols);
    size_t kept = 0;
    uint64_t covered_until = 0;
    ARRAY_EACH (symbol, table->symbols) {
        bool is_alias = kept && table->symbols.items[kept - 1].address == symbol->address;
        if (is_alias)
            ARRAY_PUSH(table->other_names, *symbol);
        if (is_alias || (!symbol->size && symbol->address < covered_until))
            continue;
        covered_until = GREATER(covered_until, symbol->address + symbol->size);
        table->symbols.items[kept++] = *symbol;
    }
    table->symbols.count = kept;
    find_owners(table);
}

void symbol_table_deinit(struct symbol_table *table) {
    ARRAY_FREE(table->symbols);
    ARRAY_FREE(table->other_names);
    map_deinit(&table->owners);
    map_deinit(&table->homes);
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

const struct symbol *symbol_other_names(const struct symbol_table *table, const struct symbol *symbol,
                                        size_t *count) {
    size_t first = symbol->address ? ARRAY_COUNT_AT_MOST(table->other_names, symbol->address - 1) : 0;
    *count = ARRAY_COUNT_AT_MOST(table->other_names, symbol->address) - first;
    return *count ? &table->other_names.items[first] : NULL;
}

char *numbered_file(const char *path, uint32_t number) {
    return number > 1 ? format_text("%s%s#%u", path, *path ? " " : "", number) : copy_text(path);
}

char *symbol_distinction(const struct symbol_table *table, const struct symbol *symbol) {
    /* Its namesakes may have other parameters, and so other symbols. */
    bool is_private_cplusplus = starts_with(symbol->name, "_ZL") || strstr(symbol->name, "_GLOBAL__N_");
    bool has_namesake = map_id(&table->owners, symbol_stem_key(symbol->name)) == SEVERAL_OWNERS;
    if (symbol->is_global || is_piece_of_global(table, symbol) || !(has_namesake || is_private_cplusplus))
        return NULL;
    return numbered_file(symbol->file, symbol->unit);
}
