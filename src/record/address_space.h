/* A process's executable mappings. The kernel does not report unmapping, so a region lasts until another
 * is mapped over it. The owner of each region is its recorded_module. */
#pragma once
#include "record/modules.h"
#include "unwind/unwinder.h"

void address_space_map(struct code_regions *regions, const struct mapping *mapping,
                       struct recorded_module *module);
void address_space_remove(struct code_regions *regions, const struct code_region *region);
/* For a forked child, which also gets a module of its own for generated code. `to` is empty. */
void address_space_copy(const struct code_regions *from, struct recorded_module *generated,
                        struct code_regions *to);
void address_space_clear(struct code_regions *regions);
