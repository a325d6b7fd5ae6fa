/* The names in a PE file itself: its exports, and the COFF symbols that MinGW leaves in. */
#pragma once
#include "base/arena.h"
#include "symbols/symbol_table.h"

/* Short names are copied to `texts`. */
void add_pe_symbols(struct symbol_table *table, const struct elf_image *image, struct arena *texts);
