#include "profile/call_tree.h"

#include "base/text.h"
#include "profile/hosts.h"
#include "profile/python.h"
#include "profile/windows_code.h"

/* Every stack could be 65,536 deep, and no view shows that many callers. */
enum { MAX_CALLERS = 256 };
enum { LONGEST_CYCLE = 3 };

struct tree_builder {
    struct call_tree tree;
    struct map children;
};

void call_tree_deinit(struct call_tree *tree) {
    ARRAY_FREE(*tree);
}

static struct tree_builder start_tree(void) {
    struct tree_builder builder = {0};
    ARRAY_EXTEND(builder.tree, 1);
    return builder;
}

static uint32_t child_of(struct tree_builder *builder, uint32_t parent, uint32_t function, uint32_t line) {
    uint64_t key = key_pair(parent, line ? line << 1 | 1 : function << 1);
    uint32_t id = map_id(&builder->children, key);
    if (!id) {
        id = (uint32_t)builder->tree.count;
        ARRAY_PUSH(builder->tree, (struct call){parent, function, line});
        map_put_id(&builder->children, key, id);
    }
    return id;
}

static void add_self(struct call *call, double seconds, uint64_t samples) {
    call->cost.self_s += seconds;
    call->cost.self_samples += samples;
}

static struct call_tree finish_tree(struct tree_builder *builder) {
    map_deinit(&builder->children);
    struct call *calls = builder->tree.items;
    AUTO_RANKING ranking = {0};
    for (uint32_t id = (uint32_t)builder->tree.count; id--;) {
        struct cost *cost = &calls[id].cost, *parent = &calls[calls[id].parent].cost;
        cost->total_s += cost->self_s;
        cost->total_samples += cost->self_samples;
        if (!id)
            break;
        parent->total_s += cost->total_s;
        parent->total_samples += cost->total_samples;
        ARRAY_PUSH(ranking, (struct ranked){id, cost->total_s});
    }
    ranking_sort(&ranking);
    for (size_t i = ranking.count; i--;) {
        struct call *call = &calls[ranking.items[i].id];
        call->next_sibling = calls[call->parent].first_child;
        calls[call->parent].first_child = ranking.items[i].id;
    }
    return builder->tree;
}

static bool is_stripped(const struct profile *profile, uint32_t function) {
    return profile->functions.items[function].kind == FUNCTION_KIND_STRIPPED;
}

static uint32_t recent_call_of(const struct call_tree *tree, uint32_t call, uint32_t function, int reach) {
    for (; call && reach; call = tree->items[call].parent, reach--)
        if (tree->items[call].function == function)
            return call;
    return 0;
}

static bool says_nothing(const struct profile *profile, uint32_t id, bool is_outermost) {
    uint32_t function = node_function(profile, id);
    if (!is_outermost)
        return is_stripped(profile, function);
    const char *module = profile->modules.items[profile->functions.items[function].module].name;
    bool is_entry_stub = !profile->nodes.items[id].parent;
    return is_startup_function(profile, function) ||
           (is_stripped(profile, function) && (is_entry_stub || starts_with(module, "libc.so") ||
                                               (is_dll(module) && is_windows_runtime_name(module))));
}

/* Only the stacks that pass through `top`, from there down; with 0, all of them. */
static struct call_tree tree_below(const struct profile *profile, uint32_t top, enum tree_detail detail) {
    struct tree_builder builder = start_tree();
    AUTO_FREE uint32_t *calls = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        uint32_t function = node_function(profile, id), parent = calls[node->parent], call = parent;
        if ((top && !parent && function != top) || node->cost.total_s == 0)
            continue;
        bool is_left_out = detail == TREE_NAMED && says_nothing(profile, id, !parent);
        uint32_t earlier =
            detail == TREE_EXACT || is_left_out
                ? 0
                : recent_call_of(&builder.tree, parent, function, detail == TREE_NAMED ? LONGEST_CYCLE : 1);
        if (earlier)
            builder.tree.items[call = earlier].is_recursive = true;
        else if (!is_left_out || node->cost.self_s > 0)
            call = child_of(&builder, parent, function,
                            detail == TREE_EXACT && is_python_function(profile, function) ? node->line : 0);
        add_self(&builder.tree.items[call], node->cost.self_s, node->cost.self_samples);
        calls[id] = is_left_out ? parent : call;
    }
    return finish_tree(&builder);
}

struct call_tree tree_of_calls(const struct profile *profile, enum tree_detail detail) {
    return tree_below(profile, 0, detail);
}

struct call_tree tree_of_callees(const struct profile *profile, uint32_t function) {
    return tree_below(profile, function, TREE_FOLDED);
}

static void add_callers(struct tree_builder *builder, const struct profile *profile, uint32_t id) {
    const struct profile_node *nodes = profile->nodes.items;
    uint32_t call = 0;
    for (uint32_t caller = nodes[id].parent, steps = 0; caller && steps < MAX_CALLERS;
         caller = nodes[caller].parent, steps++) {
        if (builder->tree.items[call].function == node_function(profile, caller))
            builder->tree.items[call].is_recursive = true;
        else
            call = child_of(builder, call, node_function(profile, caller), nodes[caller].line);
    }
    add_self(&builder->tree.items[call], nodes[id].cost.total_s, nodes[id].cost.total_samples);
}

struct call_tree tree_of_callers(const struct profile *profile, uint32_t function) {
    struct tree_builder builder = start_tree();
    AUTO_FREE bool *is_inside = NEW_ARRAY(bool, profile->nodes.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        bool was_inside = is_inside[profile->nodes.items[id].parent];
        is_inside[id] = was_inside || node_function(profile, id) == function;
        if (is_inside[id] && !was_inside && profile->nodes.items[id].cost.total_s > 0)
            add_callers(&builder, profile, id);
    }
    return finish_tree(&builder);
}
