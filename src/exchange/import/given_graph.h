/* Makes stacks out of a call graph, which is all that gprof and callgrind keep.
 *
 * A function's cost is divided among the arcs that lead to it, in proportion to their weights, and so on
 * upwards. Own costs stay exact. Where weights are true costs and there is no cycle, so does each arc;
 * longer paths are estimates. An arc that closes a cycle keeps its count but carries no cost. Paths
 * too light to matter are merged, since a graph can have exponentially many. */
#pragma once
#include "exchange/import/importer.h"

/* The run's own unit first, and then the events. */
enum { MAX_MEASURES = 1 + MAX_EVENTS };

struct graph_cost {
    uint32_t function, frame;
    double amounts[MAX_MEASURES]; /* as sample weights */
};

struct graph_arc {
    uint32_t caller, callee;
    uint32_t site, entry; /* frames: in the caller, and in the callee */
    uint32_t flags;       /* of a counted_arc */
    uint64_t calls;
    double weights[MAX_MEASURES];
};

/* Functions are numbered from 1 by the reader. */
struct given_graph {
    size_t measure_count;
    bool weights_are_costs; /* then what a function cost beyond its arcs' weights had no caller */
    ARRAY(struct graph_cost) costs;
    ARRAY(struct graph_arc) arcs;
    struct map cost_positions, arc_positions;
    /* Optional: a frame for each function whose arcs are known to count nothing twice, and so give its total.
     */
    const struct map *outermost_frames;
};

/* Both add to any earlier one of the same place. */
void given_graph_add_cost(struct given_graph *graph, const struct graph_cost *cost);
void given_graph_add_arc(struct given_graph *graph, const struct graph_arc *arc);
/* Writes the samples and the call counts. Nothing may be added afterwards. `room`, up to 1, is the share that
 * it may take of the samples that a lone graph gets. */
void given_graph_write(struct given_graph *graph, uint32_t lane, double room, struct importer *importer);
void given_graph_deinit(struct given_graph *graph);
