/* Which functions the source defines. An alias has a symbol but no definition, and a function that was folded
 * into its twin has both. Units are read only when a question needs them. */
#pragma once
#include "symbols/symbol_table.h"

#include <elfutils/libdw.h>

struct definitions {
    Dwarf *dwarf;
    bool linker_may_fold;       /* otherwise only the compiler folds, within one unit */
    Dwarf_Die unit, entries;    /* of the code in question; they differ in split DWARF */
    struct map in_unit, in_all; /* facts, by the hash of a name */
    bool has_read_unit, has_read_all;
};

void definitions_enter_unit(struct definitions *definitions, Dwarf_Die *unit, Dwarf_Die *entries);
void definitions_deinit(struct definitions *definitions);

bool is_defined(struct definitions *definitions, const char *symbol);
/* GCC leaves a definition so when the function's code is a copy of its twin's, or a jump to it. */
bool is_defined_without_code(struct definitions *definitions, const struct symbol *symbol);
