/* Windows' unwind data for x86-64: .pdata lists functions, and each has codes that undo its prologue.
 * An epilogue has no codes. It is one of a few fixed shapes, and is read from the code itself. */
#pragma once
#include "binary/elf_image.h"
#include "unwind/rule.h"

struct pdata_function {
    uint64_t start, end; /* of the piece around the address, with its neighbours of the same function */
    uint64_t entry;      /* of the function, which for a rarely run piece is elsewhere */
};

/* False in a leaf function, which needs no entry. */
bool pdata_find(const struct elf_image *image, uint64_t address, struct pdata_function *function);
/* Narrows [*start, *end) to the stretch around `address` that no entry covers. */
void pdata_narrow_to_gap(const struct elf_image *image, uint64_t address, uint64_t *start, uint64_t *end);

/* `is_return` if the address follows a call. False if it has no entry, or a damaged one. */
bool pdata_row_at(const struct elf_image *image, uint64_t address, bool is_return, struct rule_row *row);
struct rule_row pdata_leaf_row(void);
