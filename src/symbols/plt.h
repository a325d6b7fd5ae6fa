/* The linker's stubs, through which a module calls functions that are bound when it loads. */
#pragma once
#include "machine/code.h"
#include "symbols/symbol_table.h"

/* Such as "memcpy@plt", for the caller to free. NULL if the address is not in a stub. */
char *plt_stub_name(const struct elf_image *image, const struct symbol_table *symbols, struct code *code,
                    uint64_t address);
