#include "profile/outline.h"

#define NEARLY_ALL 0.98

struct choice {
    const struct call_tree *tree;
    uint32_t *chain_ends; /* for each call that starts a row, the one that ends it */
};

static uint32_t end_of_chain(const struct call *calls, uint32_t first, size_t most) {
    uint32_t last = first;
    for (size_t length = 1; length < most && calls[last].first_child; length++) {
        if (calls[calls[last].first_child].cost.total_s < NEARLY_ALL * calls[first].cost.total_s)
            break;
        last = calls[last].first_child;
    }
    return last;
}

/* The costliest first, so that a row is never shown without its parent or its greater siblings. */
static void choose_rows(struct choice *choice, struct outline_limits limits) {
    const struct call *calls = choice->tree->items;
    ARRAY(uint32_t) open = {0};
    if (calls[0].first_child)
        ARRAY_PUSH(open, calls[0].first_child);
    for (size_t rows = 0; rows < limits.rows && open.count; rows++) {
        uint32_t *best = open.items;
        ARRAY_EACH (each, open)
            best = calls[*each].cost.total_s > calls[*best].cost.total_s ? each : best;
        uint32_t first = *best;
        if (calls[first].cost.total_s < limits.least_s)
            break;
        *best = open.items[--open.count];
        uint32_t last = choice->chain_ends[first] = end_of_chain(calls, first, limits.chain_length);
        if (calls[first].next_sibling)
            ARRAY_PUSH(open, calls[first].next_sibling);
        if (calls[last].first_child)
            ARRAY_PUSH(open, calls[last].first_child);
    }
    ARRAY_FREE(open);
}

struct outline outline_tree(const struct call_tree *tree, struct outline_limits limits) {
    const struct call *calls = tree->items;
    AUTO_FREE uint32_t *chain_ends = NEW_ARRAY(uint32_t, tree->count);
    choose_rows(&(struct choice){tree, chain_ends}, limits);

    struct outline outline = {0}, waiting = {0};
    ARRAY_PUSH(waiting, (struct outline_row){calls[0].first_child});
    while (waiting.count) {
        struct outline_row row = waiting.items[--waiting.count];
        row.last = chain_ends[row.first];
        if (!row.last)
            continue;
        row.is_last_sibling = !chain_ends[calls[row.first].next_sibling];
        ARRAY_PUSH(outline, row);
        ARRAY_PUSH(waiting, (struct outline_row){calls[row.first].next_sibling, .depth = row.depth});
        ARRAY_PUSH(waiting, (struct outline_row){calls[row.last].first_child, .depth = row.depth + 1});
    }
    ARRAY_FREE(waiting);
    return outline;
}
