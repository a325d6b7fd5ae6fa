/* Trees of functions, made from a profile's stacks. Call 0 is the root, and stands for no function. */
#pragma once
#include "profile/ranking.h"

struct call {
    uint32_t parent; /* an earlier call */
    uint32_t function;
    uint32_t line; /* in a tree of callers: the one that makes the call. Else see TREE_EXACT */
    uint32_t first_child, next_sibling; /* the costliest first */
    bool is_recursive;
    struct cost cost;
};

struct call_tree {
    struct call *items;
    size_t count, capacity;
};

void call_tree_deinit(struct call_tree *tree);
#define AUTO_CALL_TREE __attribute__((cleanup(call_tree_deinit))) struct call_tree

enum tree_detail {
    TREE_EXACT,  /* each line of a Python function is a call of its own */
    TREE_FOLDED, /* a function that calls itself is one call */
    TREE_NAMED,  /* also folds short cycles, and leaves out start-up code and stripped callers */
};

/* From each thread's entry down. */
struct call_tree tree_of_calls(const struct profile *profile, enum tree_detail detail);
/* From one function up, and down. Recursion is taken at the outermost call, so that each second counts once.
 */
struct call_tree tree_of_callers(const struct profile *profile, uint32_t function);
struct call_tree tree_of_callees(const struct profile *profile, uint32_t function);
