/* Who calls whom, with the time that stacks show and the calls that instrumentation counted.
 *
 * Under recursion, time goes to the edge that leads to a function's outermost call. So the edges into a
 * function add up to its total, apart from the stacks that start with it. */
#pragma once
#include "profile/profile.h"

struct call_edge {
    uint32_t caller, callee; /* functions; the caller is 0 where a stack starts, or a count has none */
    uint32_t line;           /* that makes the call; 0 in a graph by function */
    double self_s, total_s;  /* of the callee */
    struct call_count calls;
    /* False for one with no caller, unless its callee is called too, as clone3 is. Readers that go by the
     * calls into a function would give all its time to those, so they need a caller made up for the rest. */
    bool is_drawn;
};

/* For a caller of 0, the name that is made up. */
static inline const char *caller_name(const struct profile *profile, uint32_t function) {
    return function ? profile->functions.items[function].name : "[thread start]";
}

struct call_graph {
    struct call_edge *items; /* by caller, and then the costliest first */
    size_t count, capacity;
    size_t *first_from; /* by function, and one more: where its edges start */
    size_t function_count;
};

enum edge_detail { EDGES_BY_FUNCTION, EDGES_BY_LINE };

struct call_graph call_graph_of(const struct profile *profile, enum edge_detail detail);
void call_graph_deinit(struct call_graph *graph);
#define AUTO_CALL_GRAPH __attribute__((cleanup(call_graph_deinit))) struct call_graph

#define EACH_EDGE_FROM(edge, graph, function)                                                                \
    for (const struct call_edge *edge = (graph)->items + (graph)->first_from[function];                      \
         edge < (graph)->items + (graph)->first_from[(function) + 1]; edge++)

/* Numbers, from 1, the groups of two or more functions that all lead to each other. Gives each function's
 * number, or 0, for the caller to free. */
uint32_t *find_cycles(const struct call_graph *graph, uint32_t *cycle_count);
