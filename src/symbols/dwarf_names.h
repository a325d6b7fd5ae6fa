/* The names of functions and files in DWARF. A `char *` is for the caller to free. */
#pragma once
#include "base/map.h"

#include <elfutils/libdw.h>

/* For a function or an inlined copy of one. NULL if it has no name. */
char *dwarf_function_name(Dwarf_Die *function);
/* What the linker calls it, as far as the DWARF says; or NULL. */
const char *dwarf_symbol_name(Dwarf_Die *function);
/* The file that tells a private function from its namesakes; NULL for a public one. `unit_numbers` is a
 * cache. */
char *dwarf_function_file(Dwarf *dwarf, Dwarf_Die *function, struct map *unit_numbers);
/* The path that a DW_AT_decl_file or DW_AT_call_file refers to; NULL if the attribute is. */
char *dwarf_file_path(Dwarf_Attribute *file_number);
/* A path from the unit's line table, joined to the folder where it was compiled. */
char *dwarf_path_in_unit(Dwarf_Die *unit, const char *path);
