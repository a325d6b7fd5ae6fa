/* Names for Python's own frames, and for the functions of extensions that have no symbols. */
#pragma once
#include "base/arena.h"
#include "symbols/symbol_table.h"
#include "symbols/symbolizer.h"

void name_python_places(const struct naming_request *request, struct module_names *names);

/* "numpy" for any file of that package, or "" if the path is in no library. For the caller to free. */
char *python_package_of(const char *path);
bool is_python_extension(const char *path);

/* An extension lists its functions for the interpreter, by name. Adds those that have no symbol to a sorted
 * table, as "cv2.resize", and sorts it again. */
void add_extension_functions(const char *path, const struct elf_image *image, struct symbol_table *table,
                             struct arena *storage);
