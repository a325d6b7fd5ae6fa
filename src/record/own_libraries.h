/* Finds the libraries that whyslow puts into a program. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Gives a path that survives a list of paths, and is good while the result stays open. -1 if it is neither
 * beside whyslow nor in ../lib/whyslow. */
int open_own_library(const char *name, char *path, size_t room);
/* A preloaded library that needs a newer C library would end the program. */
bool own_library_loads(const char *path);
