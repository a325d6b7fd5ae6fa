/* The names of functions and files in DWARF. Both are for the caller to free. */
#pragma once
#include "base/memory.h"

#include <elfutils/libdw.h>

/* For a function or an inlined copy of one. NULL if it has no name. */
char *dwarf_function_name(Dwarf_Die *function);
/* The path that a DW_AT_decl_file or DW_AT_call_file refers to; NULL if the attribute is. */
char *dwarf_file_path(Dwarf_Attribute *file_number);
/* A path from the unit's line table, joined to the folder where it was compiled. */
char *dwarf_path_in_unit(Dwarf_Die *unit, const char *path);
