#include "profile/call_graph.h"

struct graph_builder {
    const struct profile *profile;
    enum edge_detail detail;
    struct call_graph graph;
    struct map positions;
};

static uint32_t edge_index(struct graph_builder *builder, uint32_t line, uint32_t callee) {
    struct call_edge edge = {builder->profile->lines.items[line].function, callee,
                             builder->detail == EDGES_BY_LINE ? line : 0};
    uint64_t key = key_pair(edge.line ? edge.line : edge.caller, callee);
    if (!map_id(&builder->positions, key)) {
        ARRAY_PUSH(builder->graph, edge);
        map_put_id(&builder->positions, key, (uint32_t)builder->graph.count);
    }
    return map_id(&builder->positions, key) - 1;
}

static uint32_t nearest_repeat(const struct profile *profile, uint32_t node) {
    uint32_t function = node_function(profile, node);
    do
        node = profile->nodes.items[node].parent;
    while (node && node_function(profile, node) != function);
    return node;
}

static void add_stacks(struct graph_builder *builder) {
    const struct profile *profile = builder->profile;
    AUTO_FREE uint32_t *charged_to = NEW_ARRAY(uint32_t, profile->nodes.count);
    for (uint32_t id = 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        if (node->cost.total_s <= 0)
            continue;
        uint32_t own =
            edge_index(builder, profile->nodes.items[node->parent].line, node_function(profile, id));
        charged_to[id] = node->repeats_function ? charged_to[nearest_repeat(profile, id)] : own;
        struct call_edge *edge = &builder->graph.items[charged_to[id]];
        edge->self_s += node->cost.self_s;
        edge->total_s += node->repeats_function ? 0 : node->cost.total_s;
    }
}

static int compare_edges(const void *left, const void *right) {
    const struct call_edge *one = left, *other = right;
    int order = ORDER(one->caller, other->caller);
    order = order ? order : ORDER(other->total_s, one->total_s);
    return order ? order : ORDER(key_pair(one->callee, one->line), key_pair(other->callee, other->line));
}

static void mark_drawn_edges(struct call_graph *graph) {
    AUTO_FREE bool *is_called = NEW_ARRAY(bool, graph->function_count);
    ARRAY_EACH (edge, *graph)
        is_called[edge->callee] |= edge->caller != 0;
    ARRAY_EACH (edge, *graph)
        edge->is_drawn = edge->caller || (is_called[edge->callee] && edge->total_s > 0);
}

struct call_graph call_graph_of(const struct profile *profile, enum edge_detail detail) {
    struct graph_builder builder = {profile, detail};
    struct call_graph *graph = &builder.graph;
    ARRAY_RESERVE(*graph, 1);
    add_stacks(&builder);
    ARRAY_EACH (arc, profile->arcs) {
        if (!profile->functions.items[arc->callee].calls.is_known)
            continue;
        uint32_t index = edge_index(&builder, arc->caller_line, arc->callee);
        graph->items[index].calls.calls += arc->calls.calls;
        graph->items[index].calls.is_known = true;
    }
    map_deinit(&builder.positions);
    ARRAY_SORT(*graph, compare_edges);
    graph->function_count = profile->functions.count;
    graph->first_from = NEW_ARRAY(size_t, graph->function_count + 1);
    ARRAY_EACH (edge, *graph)
        graph->first_from[edge->caller + 1]++;
    for (size_t function = 0; function < graph->function_count; function++)
        graph->first_from[function + 1] += graph->first_from[function];
    mark_drawn_edges(graph);
    return *graph;
}

void call_graph_deinit(struct call_graph *graph) {
    ARRAY_FREE(*graph);
    free(graph->first_from);
}

struct visit {
    uint32_t order, lowest; /* when it was reached, from 1; the earliest open function that it leads to */
    uint32_t caller, opened_before;
    size_t next_edge;
    bool is_open;
};

/* Closes the functions opened since `first`, and returns the one before those. */
static uint32_t close_group(struct visit *visits, uint32_t first, uint32_t last, uint32_t number,
                            uint32_t *cycles) {
    for (; last != visits[first].opened_before; last = visits[last].opened_before) {
        visits[last].is_open = false;
        cycles[last] = number;
    }
    return last;
}

/* Tarjan's algorithm, with no recursion of our own: chains of calls can be very long. */
uint32_t *find_cycles(const struct call_graph *graph, uint32_t *cycle_count) {
    uint32_t *cycles = NEW_ARRAY(uint32_t, graph->function_count), reached = 0, last_open = 0;
    AUTO_FREE struct visit *visits = NEW_ARRAY(struct visit, graph->function_count);
    *cycle_count = 0;
    for (uint32_t root = 1; root < graph->function_count; root++) {
        for (uint32_t at = visits[root].order ? 0 : root, caller = 0; at;) {
            struct visit *visit = &visits[at];
            if (!visit->order) {
                reached++;
                *visit = (struct visit){reached, reached, caller, last_open, graph->first_from[at], true};
                last_open = at;
            }
            if (visit->next_edge == graph->first_from[at + 1]) {
                if (visit->lowest == visit->order)
                    last_open =
                        close_group(visits, at, last_open, last_open == at ? 0 : ++*cycle_count, cycles);
                at = visit->caller;
                continue;
            }
            uint32_t callee = graph->items[visit->next_edge].callee;
            if (!visits[callee].order) {
                caller = at;
                at = callee;
                continue;
            }
            if (visits[callee].is_open)
                visit->lowest = LESSER(visit->lowest, visits[callee].lowest);
            visit->next_edge++;
        }
    }
    return cycles;
}
