/* Compilers and linkers keep one copy of functions whose code is identical. Nothing says which of them a
 * sample belongs to, so such code is named "A or B" and has no lines. Aliases of one function are not folded.
 */
#pragma once
#include "symbols/code_names.h"
#include "symbols/dwarf_definitions.h"
#include "symbols/elf_file.h"

struct keyed_symbols {
    ARRAY(struct keyed_symbol) sorted;
};

struct folding {
    struct code_namer *namer;
    struct keyed_symbols stubs;  /* functions that only jump to another, by target */
    struct keyed_symbols bodies; /* the others, by size */
    bool has_sorted;
    struct map verdicts; /* by the address of a symbol: its function + 1 */
};

void folding_deinit(struct folding *folding);

/* The id in `names` for the code at `address` if several functions share it, else 0. `definitions` is NULL
 * where there is no DWARF. */
uint32_t folded_function(struct folding *folding, uint64_t address, struct definitions *definitions,
                         struct module_names *names);

/* False only if the file shows that it comes from GNU ld, which never folds. */
bool linker_may_fold(const struct elf_file *file);
