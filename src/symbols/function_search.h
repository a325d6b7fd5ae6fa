/* From a name to the functions that have it, for `--stage FUNCTION`. */
#pragma once
#include "record/hooks/finder.h"
#include "symbols/locate.h"

/* The caller fills in `tell`. */
struct function_finder function_finder_in(const struct search_paths *paths);
