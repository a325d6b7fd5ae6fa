#include "agent/loaded.h"

#include <link.h>
#include <string.h>

#ifdef __arm__
typedef Elf32_Rel relocation;
enum { RELOCATIONS = DT_REL, RELOCATIONS_SIZE = DT_RELSZ, SYMBOL_SHIFT = 8 };
#else
typedef Elf64_Rela relocation;
enum { RELOCATIONS = DT_RELA, RELOCATIONS_SIZE = DT_RELASZ, SYMBOL_SHIFT = 32 };
#endif

struct dynamic_tables {
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash, *old_hash;
    const relocation *relocations[2];
    size_t relocation_sizes[2];
};

static const ElfW(Phdr) * code_segment_at(const struct dl_phdr_info *library, uintptr_t address) {
    for (const ElfW(Phdr) *segment = library->dlpi_phdr; segment < library->dlpi_phdr + library->dlpi_phnum;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    return NULL;
}

/* The loader has added the base to most addresses, but not to those that it cannot write to. */
static void *pointer_into(const struct dl_phdr_info *library, uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (void *)(address < library->dlpi_addr ? address + library->dlpi_addr : address);
}

static struct dynamic_tables tables_of(const struct dl_phdr_info *library) {
    struct dynamic_tables tables = {0};
    const ElfW(Dyn) *entry = NULL;
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_DYNAMIC)
            entry = pointer_into(library, library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        const void *table = pointer_into(library, entry->d_un.d_ptr);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = table;
        else if (entry->d_tag == DT_STRTAB)
            tables.strings = table;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = table;
        else if (entry->d_tag == DT_HASH)
            tables.old_hash = table;
        else if (entry->d_tag == DT_JMPREL || entry->d_tag == RELOCATIONS)
            tables.relocations[entry->d_tag == RELOCATIONS] = table;
        else if (entry->d_tag == DT_PLTRELSZ || entry->d_tag == RELOCATIONS_SIZE)
            tables.relocation_sizes[entry->d_tag == RELOCATIONS_SIZE] = entry->d_un.d_val;
    }
    return tables;
}

static bool defines(const struct dynamic_tables *tables, uint32_t index, const char *name) {
    const ElfW(Sym) *symbol = &tables->symbols[index];
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT) &&
           !strcmp(tables->strings + symbol->st_name, name);
}

/* 0 if the library does not define it. */
static uint32_t symbol_index(const struct dynamic_tables *tables, const char *name) {
    const uint32_t *header = tables->gnu_hash;
    if (!header || !header[0]) {
        for (uint32_t index = 1; tables->old_hash && index < tables->old_hash[1]; index++)
            if (defines(tables, index, name))
                return index;
        return 0;
    }
    uint32_t hash = 5381, bucket_count = header[0], first_hashed = header[1];
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = header + 4 + header[2] * (sizeof(ElfW(Addr)) / sizeof *header);
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        if (defines(tables, index, name))
            return index;
        if (buckets[bucket_count + index - first_hashed] & 1)
            break;
    }
    return 0;
}

static bool is_relocated(const struct dynamic_tables *tables, uint32_t index) {
    for (size_t table = 0; table < 2; table++)
        for (size_t i = 0;
             tables->relocations[table] && i < tables->relocation_sizes[table] / sizeof(relocation); i++)
            if (tables->relocations[table][i].r_info >> SYMBOL_SHIFT == index)
                return true;
    return false;
}

struct symbol_search {
    const char *name;
    struct definition found;
};

static int look_for_symbol(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    struct symbol_search *search = context;
    struct dynamic_tables tables = tables_of(library);
    uint32_t index = tables.symbols && tables.strings ? symbol_index(&tables, search->name) : 0;
    if (!index || code_segment_at(library, (uintptr_t)look_for_symbol))
        return 0;
    search->found =
        (struct definition){pointer_into(library, library->dlpi_addr + tables.symbols[index].st_value),
                            is_relocated(&tables, index)};
    return 1;
}

struct definition loaded_definition(const char *symbol) {
    struct symbol_search search = {symbol};
    dl_iterate_phdr(look_for_symbol, &search);
    return search.found;
}

static uint64_t mix_in(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

struct code_search {
    uintptr_t address;
    struct loaded_code found;
};

static int look_for_code(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    struct code_search *search = context;
    const ElfW(Phdr) *segment = code_segment_at(library, search->address);
    if (!segment || !(segment->p_flags & PF_R))
        return 0;
    uintptr_t start = library->dlpi_addr + segment->p_vaddr;
    uint64_t identity = mix_in(start, library->dlpi_name, strlen(library->dlpi_name));
    /* A note holds the build id. */
    for (const ElfW(Phdr) *other = library->dlpi_phdr; other < library->dlpi_phdr + library->dlpi_phnum;
         other++) {
        identity = mix_in(identity, other, sizeof *other);
        if (other->p_type == PT_NOTE && other->p_vaddr)
            identity =
                mix_in(identity, pointer_into(library, library->dlpi_addr + other->p_vaddr), other->p_memsz);
    }
    search->found =
        (struct loaded_code){start, start + segment->p_memsz, basename(library->dlpi_name), identity};
    return 1;
}

struct loaded_code loaded_code_at(uintptr_t address) {
    struct code_search search = {address, {.file_name = ""}};
    dl_iterate_phdr(look_for_code, &search);
    return search.found;
}

static int take_count(struct dl_phdr_info *library, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = library->dlpi_adds;
    return 1;
}

uint64_t loaded_count(void) {
    uint64_t count = 0;
    dl_iterate_phdr(take_count, &count);
    return count;
}
