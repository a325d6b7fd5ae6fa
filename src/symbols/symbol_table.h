/* The symbols of a module's code, from any number of ELF tables. Names point into the files. */
#pragma once
#include "base/map.h"
#include "binary/elf_image.h"

struct symbol {
    uint64_t address;
    uint64_t size; /* 0 for a bare label */
    const char *name;
    const char *file; /* of a local symbol, where the table says; else "" */
    uint64_t section;
    uint8_t type;
    bool is_global, is_exported_only;
};

struct symbol_table {
    ARRAY(struct symbol) symbols; /* once sorted: ascending, with the best alias for each address */
    struct map local_name_counts;
    bool is_full; /* it has more than the exports */
};

/* Reads entry `index` of a table. False past its end. */
bool symbol_read(const struct elf_image *image, const struct elf_section *table, uint64_t index,
                 struct symbol *symbol);

void symbol_table_add(struct symbol_table *table, const struct elf_image *image);
void symbol_table_sort(struct symbol_table *table);
void symbol_table_deinit(struct symbol_table *table);

/* The symbol whose size covers the address, or NULL. */
const struct symbol *symbol_covering(const struct symbol_table *table, uint64_t address);
/* The last one at or before it, whatever its size; or NULL. */
const struct symbol *symbol_before(const struct symbol_table *table, uint64_t address);
/* Its file, if that is needed to tell it from another of its name; else "". */
const char *symbol_distinction(const struct symbol_table *table, const struct symbol *symbol);
