/* Whether the compiler has inlined a function anywhere, by a file's DWARF. */
#pragma once
#include "base/cursor.h"

/* libdw runs in a process of its own, and briefly. False if that fails. */
bool has_inlined_copy(struct span elf_file, const char *name);
