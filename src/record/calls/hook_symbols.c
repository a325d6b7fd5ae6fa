#include "record/calls/hook_symbols.h"

#include <elf.h>

struct split_part {
    uint64_t address, size;
};

struct function_symbols {
    struct span entries, strings;
    bool is_narrow;
    Elf64_Sym symbol;
    const char *name;
};

/* Empty if no name has `part` in it, which is much quicker to tell. */
static struct function_symbols symbols_with(const struct elf_image *image, const char *table,
                                            const char *part) {
    const struct elf_section *symbols = elf_section_named(image, table);
    if (!symbols || symbols->link >= image->sections.count)
        return (struct function_symbols){0};
    struct span strings = image->sections.items[symbols->link].bytes;
    bool may_have = strings.size && memmem(strings.bytes, strings.size, part, strlen(part));
    return (struct function_symbols){may_have ? symbols->bytes : (struct span){0}, strings,
                                     image->word_size == sizeof(Elf32_Addr)};
}

static Elf64_Sym symbol_at(const uint8_t *bytes, bool is_narrow) {
    Elf64_Sym wide;
    Elf32_Sym narrow;
    if (!is_narrow)
        return *(Elf64_Sym *)memcpy(&wide, bytes, sizeof wide);
    memcpy(&narrow, bytes, sizeof narrow);
    return (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                       narrow.st_shndx, narrow.st_value, narrow.st_size};
}

static bool next_function(struct function_symbols *symbols) {
    size_t size = symbols->is_narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    while (symbols->entries.size >= size) {
        symbols->symbol = symbol_at(symbols->entries.bytes, symbols->is_narrow);
        symbols->entries = span_from(symbols->entries, size);
        struct cursor name = cursor_over(span_from(symbols->strings, symbols->symbol.st_name));
        symbols->name = cursor_text(&name);
        if (ELF64_ST_TYPE(symbols->symbol.st_info) == STT_FUNC)
            return true;
    }
    return false;
}

enum hook_use hook_use(const struct elf_image *image, const char *table) {
    static const char *const hooks[] = {"__cyg_profile_func_enter", "mcount", "__fentry__"};
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        for (struct function_symbols symbols = symbols_with(image, table, hooks[i]); next_function(&symbols);)
            if (!strcmp(symbols.name, hooks[i]))
                return symbols.symbol.st_shndx == SHN_UNDEF ? HOOKS_IMPORTED : HOOKS_DEFINED;
    return HOOKS_UNUSED;
}

void split_parts_find(const struct elf_image *image, struct split_parts *parts) {
    for (struct function_symbols symbols = symbols_with(image, ".symtab", ".part."); next_function(&symbols);)
        if (strstr(symbols.name, ".part."))
            ARRAY_PUSH(parts->sorted, (struct split_part){symbols.symbol.st_value, symbols.symbol.st_size});
    ARRAY_SORT(parts->sorted, compare_leading_keys);
}

bool split_parts_have(const struct split_parts *parts, uint64_t address) {
    size_t count = ARRAY_COUNT_AT_MOST(parts->sorted, address);
    return count && address - parts->sorted.items[count - 1].address < parts->sorted.items[count - 1].size;
}
