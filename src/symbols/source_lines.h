/* The text of sampled lines, which is kept with the names so that a later edit cannot falsify it. */
#pragma once
#include "capture/names.h"
#include "symbols/locate.h"

#define MAX_SOURCE_FILE_SIZE ((size_t)64 << 20)
#define MAX_SOURCE_LINE_LENGTH 200

/* Adds the lines of the addresses in `wanted` (a set), and those that they are inlined into, unless they are
 * there already. A file that is newer than the binary is used only if it is in one of the source folders. */
void add_source_lines(const struct map *wanted, const struct module_record *module,
                      const struct search_paths *paths, struct module_names *names);
