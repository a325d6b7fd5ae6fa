#include "profile/totals.h"

#include "base/text.h"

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
    if (!(*times_on_path)++) {
        cost->total_s += node->total_s;
        cost->total_samples += node->total_samples;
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
    else if (!line->number)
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

bool is_startup_function(const struct profile *profile, uint32_t function) {
    static const char *const prefixes[] = {"__libc_start_", "__libc_init", "start_thread", "__pthread_start"};
    static const char *const names[] = {"_start", "_start_c", "clone", "clone3", "__clone", "__clone3"};
    const char *name = profile->functions.items[function].name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

struct candidate {
    uint32_t function, host;
    double seconds;
};

/* For each node, the nearest one at or above it that is named, and the nearest that is not inlined. */
struct anchors {
    uint32_t named, physical;
};

/* Goes by self time, because the rows that show hosts are ranked by it. */
void find_hosts(struct profile *profile) {
    AUTO_FREE struct anchors *anchors = NEW_ARRAY(struct anchors, profile->nodes.count);
    AUTO_MAP positions = {0};
    ARRAY(struct candidate) candidates = {0};
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        uint32_t function = node_function(profile, id);
        bool is_named = profile->functions.items[function].kind == FUNCTION_KIND_NAMED;
        anchors[id] = (struct anchors){is_named ? id : anchors[node->parent].named,
                                       node->is_inlined ? anchors[node->parent].physical : id};
        uint32_t host = node_function(profile, is_named ? anchors[id].physical : anchors[id].named);
        if (!host || host == function || node->cost.self_s == 0 || is_startup_function(profile, host))
            continue;
        uint32_t position = map_id(&positions, key_pair(function, host));
        if (!position) {
            ARRAY_PUSH(candidates, (struct candidate){function, host});
            map_put_id(&positions, key_pair(function, host), position = (uint32_t)candidates.count);
        }
        if (candidates.items)
            candidates.items[position - 1].seconds += node->cost.self_s;
    }
    ARRAY_EACH (candidate, candidates) {
        struct profile_function *function = &profile->functions.items[candidate->function];
        double share = candidate->seconds / function->cost.self_s;
        if (share > function->host_share) {
            function->host = candidate->host;
            function->host_share = share;
        }
    }
    ARRAY_FREE(candidates);
}
