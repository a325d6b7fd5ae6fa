/* A gmon.out has no build id, so its addresses are held against the program. */
#pragma once
#include "base/error.h"
#include "binary/gmon.h"
#include "symbols/symbol_table.h"

struct gmon_program {
    const char *path;
    const struct elf_image *image;
    const struct symbol_table *symbols;
};

/* Reads the file with the program's word size, and fails with the cause unless that program wrote it. The
 * result needs gmon_deinit either way. */
bool gmon_read_for(struct span file, struct gmon_program program, struct gmon *gmon, struct error *error);
bool gmon_arc_fits(struct gmon_program program, const struct gmon_arc *arc);
/* So that the C library's code is in the histogram too. */
bool is_linked_statically(const struct elf_image *image);
