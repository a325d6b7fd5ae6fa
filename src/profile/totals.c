#include "profile/totals.h"

struct links {
    uint32_t first_child, next_sibling;
};

/* How often each line, function and module is on the current path, so that recursion counts once. */
struct path_counts {
    uint32_t *lines, *functions, *modules;
};

static void enter(struct profile *profile, struct path_counts *counts, uint32_t id) {
    struct profile_node *node = &profile->nodes.items[id];
    struct profile_line *line = &profile->lines.items[node->line];
    struct profile_function *function = &profile->functions.items[line->function];
    struct profile_module *module = &profile->modules.items[function->module];
    node->repeats_line = counts->lines[node->line]++;
    node->repeats_function = counts->functions[line->function]++;
    cost_add(&line->cost, &node->cost, node->repeats_line);
    cost_add(&function->cost, &node->cost, node->repeats_function);
    cost_add(&module->cost, &node->cost, counts->modules[function->module]++);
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

static void find_home_files(struct profile *profile) {
    AUTO_FREE double *costliest_s = NEW_ARRAY(double, profile->functions.count);
    ARRAY_EACH (function, profile->functions)
        function->home_file = function->file;
    ARRAY_EACH (line, profile->lines) {
        struct profile_function *function = &profile->functions.items[line->function];
        if (!*function->file && line->number && line->cost.total_s >= costliest_s[line->function]) {
            costliest_s[line->function] = line->cost.total_s;
            function->home_file = line->file;
        }
    }
}

static void add_up_script_lines(struct profile *profile) {
    AUTO_FREE uint32_t *owners = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        const struct profile_line *line = &profile->lines.items[node->line];
        const struct profile_module *module =
            &profile->modules.items[profile->functions.items[line->function].module];
        owners[id] = module->is_python && !module->is_python_library && line->number ? node->line
                                                                                     : owners[node->parent];
        profile->lines.items[owners[id]].script_s += node->cost.self_s;
        profile->lines.items[owners[id]].script_samples += node->cost.self_samples;
    }
}

void add_up_totals(struct profile *profile) {
    struct profile_node *nodes = profile->nodes.items;
    AUTO_FREE struct links *links = NEW_ARRAY(struct links, profile->nodes.count);
    for (uint32_t id = (uint32_t)profile->nodes.count - 1; id; id--) {
        cost_pass_up(&nodes[id].cost, &nodes[nodes[id].parent].cost);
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
    find_home_files(profile);
    add_up_script_lines(profile);
}
