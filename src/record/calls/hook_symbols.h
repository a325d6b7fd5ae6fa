/* What a binary's symbols tell of its instrumentation. */
#pragma once
#include "binary/elf_image.h"

enum hook_use { HOOKS_UNUSED, HOOKS_IMPORTED, HOOKS_DEFINED };

/* `table` is ".symtab" or ".dynsym". */
enum hook_use hook_use(const struct elf_image *image, const char *table);

/* GCC splits f into a head, to be inlined, and the rest, f.part.0. With -pg both call mcount. */
struct split_parts {
    ARRAY(struct split_part) sorted;
};

void split_parts_find(const struct elf_image *image, struct split_parts *parts);
bool split_parts_have(const struct split_parts *parts, uint64_t address);
