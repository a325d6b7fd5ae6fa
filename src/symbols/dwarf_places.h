/* Finds the function, inline chain and line of many addresses, in one pass over the units that hold any. */
#pragma once
#include "symbols/folding.h"

#include <elfutils/libdw.h>

struct dwarf_outcome {
    size_t placed_count;
    bool is_damaged;
    bool lacks_split_file; /* the lines are there, but not the inlined functions */
};

/* Fills in the places in names->addresses that are still 0, where the DWARF covers them. */
struct dwarf_outcome dwarf_find_places(Dwarf *dwarf, bool linker_may_fold, struct folding *folding,
                                       struct module_names *names);
