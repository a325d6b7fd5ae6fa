#include "profile/totals.h"

struct links {
    uint32_t first_child, next_sibling;
};

/* How often each line, function and module is on the current path, so that recursion counts once. */
struct path_counts {
    uint32_t *lines, *functions, *modules;
};

static void charge(struct cost *cost, uint32_t *times_on_path, const struct cost *node) {
    cost->self_s += node->self_s;
    cost->self_samples += node->self_samples;
    cost->self_wait_s += node->self_wait_s;
    if (!(*times_on_path)++) {
        cost->total_s += node->total_s;
        cost->total_samples += node->total_samples;
        cost->total_wait_s += node->total_wait_s;
    }
}

static void enter(struct profile *profile, struct path_counts *counts, uint32_t id) {
    const struct profile_node *node = &profile->nodes.items[id];
    struct profile_line *line = &profile->lines.items[node->line];
    struct profile_function *function = &profile->functions.items[line->function];
    struct profile_module *module = &profile->modules.items[function->module];
    charge(&line->cost, &counts->lines[node->line], &node->cost);
    charge(&function->cost, &counts->functions[line->function], &node->cost);
    charge(&module->cost, &counts->modules[function->module], &node->cost);
    if (function->kind == FUNCTION_KIND_STRIPPED)
        module->unnamed_s += node->cost.self_s;
    else if (!line->number && function->kind == FUNCTION_KIND_NAMED)
        module->lineless_s += node->cost.self_s;
}

static void leave(const struct profile *profile, struct path_counts *counts, uint32_t id) {
    uint32_t function = node_function(profile, id);
    counts->lines[profile->nodes.items[id].line]--;
    counts->functions[function]--;
    counts->modules[profile->functions.items[function].module]--;
}

void add_up_totals(struct profile *profile) {
    struct profile_node *nodes = profile->nodes.items;
    AUTO_FREE struct links *links = NEW_ARRAY(struct links, profile->nodes.count);
    for (uint32_t id = (uint32_t)profile->nodes.count - 1; id; id--) {
        struct cost *cost = &nodes[id].cost, *parent = &nodes[nodes[id].parent].cost;
        parent->total_s += cost->total_s += cost->self_s;
        parent->total_samples += cost->total_samples += cost->self_samples;
        parent->total_wait_s += cost->total_wait_s += cost->self_wait_s;
        links[id].next_sibling = links[nodes[id].parent].first_child;
        links[nodes[id].parent].first_child = id;
    }

    AUTO_FREE uint32_t *lines = NEW_ARRAY(uint32_t, profile->lines.count);
    AUTO_FREE uint32_t *functions = NEW_ARRAY(uint32_t, profile->functions.count);
    AUTO_FREE uint32_t *modules = NEW_ARRAY(uint32_t, profile->modules.count);
    struct path_counts counts = {lines, functions, modules};
    /* Depth first, with no recursion of our own: stacks can be 65,536 deep. */
    for (uint32_t id = links[0].first_child; id;) {
        enter(profile, &counts, id);
        uint32_t next = links[id].first_child;
        for (; id && !next; id = nodes[id].parent) {
            leave(profile, &counts, id);
            next = links[id].next_sibling;
        }
        id = next;
    }
}
