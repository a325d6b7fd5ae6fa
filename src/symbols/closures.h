/* GCC's DWARF spells all lambdas of one signature alike, so they are named by where they are written. */
#pragma once
#include "base/buffer.h"

#include <elfutils/libdw.h>

/* Appends "{lambda:LINE:COLUMN}", or "{unnamed:…}" for another type without a name. */
void put_unnamed_type(struct buffer *name, Dwarf_Die *type);
/* Appends the name of a function or type, with the lambdas among its template arguments named that way. */
void put_name_with_lambdas(struct buffer *name, const char *own_name, Dwarf_Die *die);
