/* The symbols of a module's code, from any number of ELF tables. Names point into the files. */
#pragma once
#include "base/map.h"
#include "binary/elf_image.h"

struct symbol {
    uint64_t address;
    uint64_t size; /* 0 for a bare label */
    const char *name;
    const char *file; /* of a local symbol, where the table says; else "" */
    uint32_t unit;    /* counts the files of that name, from 1 */
    uint64_t section;
    uint8_t type;
    bool is_global, is_weak, is_exported_only;
    bool is_old_version; /* kept for programs that were linked long ago */
    bool is_readable;    /* its name is as reports show it */
};

struct symbol_table {
    ARRAY(struct symbol) symbols;     /* once sorted: ascending, with the best alias for each address */
    ARRAY(struct symbol) other_names; /* ascending too */
    struct map owners;                /* by stem: the one file that has the name, or a mark for several */
    struct map homes;                 /* the set of (stem, file) that have a function and not just a piece */
    bool is_full;                     /* it has more than the exports */
};

/* Reads entry `index` of a table. False past its end. */
bool symbol_read(const struct elf_image *image, const struct elf_section *table, uint64_t index,
                 struct symbol *symbol);

/* Returns how often the name has now been counted. */
uint32_t count_one_more(struct map *counts, const char *name);

void symbol_table_add(struct symbol_table *table, const struct elf_image *image);
void symbol_table_sort(struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

/* The symbol whose size covers the address, or NULL. */
const struct symbol *symbol_covering(const struct symbol_table *table, uint64_t address);
/* The last one at or before it, whatever its size; or NULL. */
const struct symbol *symbol_before(const struct symbol_table *table, uint64_t address);
/* The rest of the symbols at its address. */
const struct symbol *symbol_other_names(const struct symbol_table *table, const struct symbol *symbol,
                                        size_t *count);
/* Its file, if that is needed to tell it from another of its name; else NULL. For the caller to free. */
char *symbol_distinction(const struct symbol_table *table, const struct symbol *symbol);
/* Files whose paths look the same are "util.c", "util.c #2" and so on, in the order of linking. */
char *numbered_file(const char *path, uint32_t number);
/* A hash of the name without its version, and without the suffix of a piece or a clone. */
uint64_t symbol_stem_key(const char *name);
