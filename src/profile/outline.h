/* The most telling rows of a call tree, for a limited space. */
#pragma once
#include "profile/call_tree.h"

/* A row is a chain of calls, each the first child of the one before, that pass on nearly all of their time.
 */
struct outline_row {
    uint32_t first, last;
    uint32_t depth;
    bool is_last_sibling;
};

struct outline {
    struct outline_row *items; /* each row comes before those under it */
    size_t count, capacity;
};

struct outline_limits {
    size_t rows, chain_length;
    double least_s;
};

struct outline outline_tree(const struct call_tree *tree, struct outline_limits limits);
