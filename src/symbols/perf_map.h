/* The file in which a JIT compiler names its code: a line of "START SIZE name" for each function, in hex. */
#pragma once
#include "capture/names.h"

#define MAX_PERF_MAP_SIZE ((size_t)1 << 30)

/* Fills in the places of names->addresses that the map covers. Returns how many lines it could not read. */
size_t perf_map_find_places(struct span map, struct module_names *names);
