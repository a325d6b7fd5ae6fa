/* Names code without DWARF: by its symbol, as a PLT stub, or else as an unnamed function, whose extent comes
 * from its unwind range or from the code itself. A symbol never names an address that it does not cover. */
#pragma once
#include "capture/names.h"
#include "symbols/symbol_table.h"
#include "unwind/module.h"

struct code_namer {
    const char *module_name;
    const struct symbol_table *symbols;
    const struct elf_image *image; /* NULL if the binary is missing */
    struct unwind_module unwinder;
    uint64_t last_start, last_end; /* the latest function found by reading code */
    struct map functions;          /* by start */
};

void code_namer_init(const char *module_name, const struct symbol_table *symbols,
                     const struct elf_image *image, struct code_namer *namer);
void code_namer_deinit(struct code_namer *namer);

/* Of the function, or the piece of one, that holds the address. False if that cannot be told. */
bool code_namer_extent(struct code_namer *namer, uint64_t address, uint64_t *start, uint64_t *end);
/* The id of the function in `names`. It is quickest with ascending addresses. */
uint32_t code_namer_function(struct code_namer *namer, uint64_t address, struct module_names *names);
