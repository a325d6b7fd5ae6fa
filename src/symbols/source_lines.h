/* The text of sampled lines, which is kept with the names so that a later edit cannot falsify it. */
#pragma once
#include "capture/names.h"
#include "symbols/locate.h"

#define MAX_SOURCE_FILE_SIZE ((size_t)64 << 20)
#define MAX_SOURCE_LINE_LENGTH 200

/* Adds the lines of the named addresses, and the two before each that is in a listing, unless they are there
 * already. A file that is newer than the binary is used only if it is in one of the source folders. */
void add_source_lines(const struct module_record *module, const struct search_paths *paths,
                      struct module_names *names);

/* The line that starts there, as it would be kept. The caller frees it. */
char *kept_source_line(const char *line);
/* A whole file, or NULL. One that is newer than that time is used only if it is in one of the source folders.
 * The caller frees it. */
char *read_unchanged_source(const char *path, uint64_t since_unix_ns, const struct search_paths *paths);
