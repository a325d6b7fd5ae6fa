/* Holds the arcs of a gmon.out against the program's code. */
#pragma once
#include "binary/elf_image.h"
#include "binary/gmon.h"

/* Whether it leads to just after a call, as it must. False for an architecture that is not supported. */
bool gmon_arc_follows_call(const struct elf_image *image, const struct gmon_arc *arc);
/* Where its call returns to. The file's rounding could move that to another line, or another function. */
uint64_t gmon_arc_site(const struct elf_image *image, const struct gmon_arc *arc);
