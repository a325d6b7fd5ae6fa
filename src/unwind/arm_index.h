/* .ARM.exidx, which 32-bit ARM has in place of .eh_frame. It describes a function's body only, so a sample in
 * a prologue or an epilogue gets a wrong rule, which the unwinder's checks mostly catch. */
#pragma once
#include "binary/elf_image.h"
#include "unwind/rule.h"

/* Adds to a row that has only its CFA, as the stack pointer, and its return column. */
bool arm_index_row_at(const struct elf_image *image, uint64_t address, struct rule_row *row);
