#include "exchange/import/given_graph.h"

#include "base/random.h"
#include "capture/counted_calls.h"

#include <math.h>

/* Paths are merged until they have this share of some measure. A large graph gets a larger one. */
#define LIGHTEST_PATH 1e-5
#define MOST_SAMPLES 2e6
/* Callgrind's totals and arcs differ by a few instructions. */
#define LEAST_UNCALLED_SHARE 1e-3

/* A stack that leads to a function, and the share of that function's costs that it gets. */
struct path {
    uint32_t stack;
    double shares[MAX_MEASURES];
};

enum visit { UNVISITED, OPEN, DONE };

struct vertex {
    size_t first_cost, cost_count, first_arc, arc_count, next_arc;
    enum visit visit;
    uint32_t rank; /* a caller's is higher than its callee's, except round a cycle */
    bool is_called;
    double inclusive[MAX_MEASURES], incoming[MAX_MEASURES];
    double divisor[MAX_MEASURES]; /* the weights that its costs are divided among */
    double ways_in;               /* how many those are, for when they are all 0 */
    ARRAY(struct path) paths;
};

struct expansion {
    const struct given_graph *graph;
    struct importer *importer;
    uint32_t lane;
    ARRAY(uint64_t) functions; /* the reader's number for each vertex, from vertex 1 */
    struct vertex *vertices;
    ARRAY(uint32_t) order; /* callees first */
    double totals[MAX_MEASURES];
    double lightest_path;
    uint64_t chance; /* always seeded the same */
};

void given_graph_add_cost(struct given_graph *graph, const struct graph_cost *cost) {
    uint64_t key = key_pair(cost->function, cost->frame);
    uint32_t position = map_id(&graph->cost_positions, key);
    for (size_t i = 0; position && i < MAX_MEASURES; i++)
        graph->costs.items[position - 1].amounts[i] += cost->amounts[i];
    if (!position) {
        ARRAY_PUSH(graph->costs, *cost);
        map_put_id(&graph->cost_positions, key, (uint32_t)graph->costs.count);
    }
}

void given_graph_add_arc(struct given_graph *graph, const struct graph_arc *arc) {
    const uint32_t ends[] = {arc->caller, arc->callee, arc->site, arc->entry};
    uint64_t key = hash_bytes(0, ends, sizeof ends);
    uint32_t position = map_id(&graph->arc_positions, key);
    if (!position) {
        ARRAY_PUSH(graph->arcs, *arc);
        map_put_id(&graph->arc_positions, key, (uint32_t)graph->arcs.count);
        return;
    }
    graph->arcs.items[position - 1].calls += arc->calls;
    for (size_t i = 0; i < MAX_MEASURES; i++)
        graph->arcs.items[position - 1].weights[i] += arc->weights[i];
}

void given_graph_deinit(struct given_graph *graph) {
    ARRAY_FREE(graph->costs);
    ARRAY_FREE(graph->arcs);
    map_deinit(&graph->cost_positions);
    map_deinit(&graph->arc_positions);
}

static int compare_costs(const void *left, const void *right) {
    const struct graph_cost *a = left, *b = right;
    return ORDER(key_pair(a->function, a->frame), key_pair(b->function, b->frame));
}

/* The heaviest first, so that a cycle is entered by its main way in. */
static int compare_arcs(const void *left, const void *right) {
    const struct graph_arc *a = left, *b = right;
    int order = ORDER(a->caller, b->caller);
    order = order ? order : ORDER(b->weights[0], a->weights[0]);
    return order ? order : ORDER(key_pair(a->site, a->callee), key_pair(b->site, b->callee));
}

/* A thread may have few of the reader's functions. They are numbered again, in the same order, so that the
 * work grows only with its own. */
static void renumber(struct given_graph *graph, struct expansion *expansion) {
    ARRAY_EACH (cost, graph->costs)
        ARRAY_PUSH(expansion->functions, cost->function);
    ARRAY_EACH (arc, graph->arcs) {
        ARRAY_PUSH(expansion->functions, arc->caller);
        ARRAY_PUSH(expansion->functions, arc->callee);
    }
    ARRAY_SORT(expansion->functions, compare_leading_keys);
    size_t count = 0;
    ARRAY_EACH (function, expansion->functions)
        if (!count || *function != expansion->functions.items[count - 1])
            expansion->functions.items[count++] = *function;
    expansion->functions.count = count;
    ARRAY_EACH (cost, graph->costs)
        cost->function = (uint32_t)ARRAY_COUNT_AT_MOST(expansion->functions, cost->function);
    ARRAY_EACH (arc, graph->arcs) {
        arc->caller = (uint32_t)ARRAY_COUNT_AT_MOST(expansion->functions, arc->caller);
        arc->callee = (uint32_t)ARRAY_COUNT_AT_MOST(expansion->functions, arc->callee);
    }
}

static void index_graph(struct expansion *expansion) {
    const struct given_graph *graph = expansion->graph;
    for (size_t at = graph->costs.count; at--;) {
        const struct graph_cost *cost = &graph->costs.items[at];
        struct vertex *vertex = &expansion->vertices[cost->function];
        vertex->first_cost = at;
        vertex->cost_count++;
        for (size_t i = 0; i < MAX_MEASURES; i++) {
            vertex->inclusive[i] += cost->amounts[i];
            expansion->totals[i] += cost->amounts[i];
        }
    }
    for (size_t at = graph->arcs.count; at--;) {
        const struct graph_arc *arc = &graph->arcs.items[at];
        struct vertex *caller = &expansion->vertices[arc->caller],
                      *callee = &expansion->vertices[arc->callee];
        caller->first_arc = at;
        caller->arc_count++;
        callee->is_called |= callee != caller;
        for (size_t i = 0; graph->weights_are_costs && callee != caller && i < MAX_MEASURES; i++) {
            caller->inclusive[i] += arc->weights[i];
            callee->incoming[i] += arc->weights[i];
        }
    }
}

/* Depth first, with no recursion of our own. */
static void rank_from(struct expansion *expansion, uint32_t root) {
    ARRAY(uint32_t) open = {0};
    ARRAY_PUSH(open, root);
    expansion->vertices[root].visit = OPEN;
    while (open.count) {
        struct vertex *vertex = &expansion->vertices[open.items[open.count - 1]];
        if (vertex->next_arc == vertex->arc_count) {
            vertex->visit = DONE;
            vertex->rank = (uint32_t)expansion->order.count;
            ARRAY_PUSH(expansion->order, open.items[--open.count]);
            continue;
        }
        uint32_t callee = expansion->graph->arcs.items[vertex->first_arc + vertex->next_arc++].callee;
        if (expansion->vertices[callee].visit == UNVISITED) {
            expansion->vertices[callee].visit = OPEN;
            ARRAY_PUSH(open, callee);
        }
    }
    ARRAY_FREE(open);
}

static double uncalled_weight(const struct expansion *expansion, const struct vertex *vertex,
                              size_t measure) {
    double rest = vertex->inclusive[measure] - vertex->incoming[measure];
    return expansion->graph->weights_are_costs && rest > LEAST_UNCALLED_SHARE * vertex->inclusive[measure]
               ? rest
               : 0;
}

static void rank_all(struct expansion *expansion) {
    for (int pass = 0; pass < 3; pass++) {
        for (uint32_t id = 1; id <= expansion->functions.count; id++) {
            const struct vertex *vertex = &expansion->vertices[id];
            bool is_root =
                pass == 2 || !vertex->is_called || (pass && uncalled_weight(expansion, vertex, 0) > 0);
            if (is_root && vertex->visit == UNVISITED)
                rank_from(expansion, id);
        }
    }
}

static bool closes_cycle(const struct expansion *expansion, const struct graph_arc *arc) {
    return expansion->vertices[arc->caller].rank <= expansion->vertices[arc->callee].rank;
}

static double share_of(const struct vertex *callee, size_t measure, double weight) {
    return callee->divisor[measure] > 0 ? weight / callee->divisor[measure] : 1 / callee->ways_in;
}

static void start_paths(struct expansion *expansion) {
    ARRAY_EACH (arc, expansion->graph->arcs) {
        struct vertex *callee = &expansion->vertices[arc->callee];
        callee->ways_in += !closes_cycle(expansion, arc);
        for (size_t i = 0; !closes_cycle(expansion, arc) && i < MAX_MEASURES; i++)
            callee->divisor[i] += arc->weights[i];
    }
    ARRAY_EACH (id, expansion->order) {
        struct vertex *vertex = &expansion->vertices[*id];
        if (vertex->ways_in > 0 && uncalled_weight(expansion, vertex, 0) == 0)
            continue;
        struct path root = {0};
        vertex->ways_in++;
        for (size_t i = 0; i < MAX_MEASURES; i++) {
            vertex->divisor[i] += uncalled_weight(expansion, vertex, i);
            root.shares[i] = share_of(vertex, i, uncalled_weight(expansion, vertex, i));
        }
        ARRAY_PUSH(vertex->paths, root);
    }
}

/* Where weights are only counts, what a function costs with its callees has to be worked out. */
static void add_up_inclusive(struct expansion *expansion) {
    ARRAY_EACH (id, expansion->order) {
        struct vertex *caller = &expansion->vertices[*id];
        for (size_t at = caller->first_arc; at < caller->first_arc + caller->arc_count; at++) {
            const struct graph_arc *arc = &expansion->graph->arcs.items[at];
            const struct vertex *callee = &expansion->vertices[arc->callee];
            for (size_t i = 0; !closes_cycle(expansion, arc) && i < MAX_MEASURES; i++)
                caller->inclusive[i] += callee->inclusive[i] * share_of(callee, i, arc->weights[i]);
        }
    }
}

/* The largest share of any measure. */
static double heft(const struct expansion *expansion, const struct vertex *vertex, const double *shares) {
    double most = 0;
    for (size_t i = 0; i < expansion->graph->measure_count; i++)
        if (expansion->totals[i] > 0)
            most = GREATER(most, LESSER(shares[i] * vertex->inclusive[i] / expansion->totals[i], shares[i]));
    return most;
}

/* Each path to a function takes a stack, and a sample for each of its places. */
static double choose_lightest_path(const struct expansion *expansion, double room) {
    static const double whole[MAX_MEASURES] = {1, 1, 1, 1, 1, 1, 1};
    double samples = 0;
    ARRAY_EACH (id, expansion->order) {
        const struct vertex *vertex = &expansion->vertices[*id];
        samples += heft(expansion, vertex, whole) * (double)(1 + vertex->cost_count) *
                   (double)expansion->graph->measure_count;
    }
    return GREATER(samples / (room * MOST_SAMPLES), LIGHTEST_PATH);
}

/* Light paths are gathered until together they matter. One of them, drawn by weight, stands for all: any
 * fixed choice would favour the same callers at every level. */
static void extend_paths(struct expansion *expansion, const struct vertex *caller,
                         const struct graph_arc *arc) {
    struct vertex *callee = &expansion->vertices[arc->callee];
    struct path gathered = {0};
    double gathered_heft = 0;
    bool has_gathered = false;
    ARRAY_EACH (path, caller->paths) {
        struct path own = {path->stack};
        for (size_t i = 0; i < expansion->graph->measure_count; i++)
            own.shares[i] = path->shares[i] * share_of(callee, i, arc->weights[i]);
        double own_heft = heft(expansion, callee, own.shares);
        if (own_heft < expansion->lightest_path) {
            for (size_t i = 0; i < MAX_MEASURES; i++)
                gathered.shares[i] += own.shares[i];
            gathered_heft += own_heft;
            if (!has_gathered || (double)random_next(&expansion->chance) / 0x1p64 * gathered_heft < own_heft)
                gathered.stack = own.stack;
            has_gathered = true;
            if (heft(expansion, callee, gathered.shares) < expansion->lightest_path)
                continue;
            own = gathered;
            gathered = (struct path){0};
            gathered_heft = 0;
            has_gathered = false;
        }
        own.stack = intern_call(&expansion->importer->stacks, own.stack, arc->site);
        ARRAY_PUSH(callee->paths, own);
    }
    if (has_gathered) {
        gathered.stack = intern_call(&expansion->importer->stacks, gathered.stack, arc->site);
        ARRAY_PUSH(callee->paths, gathered);
    }
}

static uint8_t weight_kind_of(size_t measure) {
    return (uint8_t)(measure ? WEIGHT_FIRST_EVENT + measure - 1 : WEIGHT_CPU_NS);
}

/* Rounds the running sum, so that the parts add up to the whole. */
static void write_cost(struct expansion *expansion, const struct vertex *vertex,
                       const struct graph_cost *cost, size_t measure) {
    double share = 0, written = 0;
    ARRAY_EACH (path, vertex->paths) {
        share += path->shares[measure];
        double weight = round(cost->amounts[measure] * LESSER(share, 1)) - written;
        if (!(weight > 0))
            continue;
        written += weight;
        uint32_t stack = intern_call(&expansion->importer->stacks, path->stack, cost->frame);
        capture_write_sample(&expansion->importer->writer,
                             &(struct sample){0, (uint64_t)weight, expansion->lane, stack,
                                              .end = END_THREAD_ENTRY,
                                              .weight_kind = weight_kind_of(measure)});
    }
}

static void expand(struct expansion *expansion, struct vertex *vertex) {
    const struct given_graph *graph = expansion->graph;
    for (size_t at = vertex->first_cost; at < vertex->first_cost + vertex->cost_count; at++)
        for (size_t measure = 0; measure < graph->measure_count; measure++)
            if (graph->costs.items[at].amounts[measure] > 0)
                write_cost(expansion, vertex, &graph->costs.items[at], measure);
    for (size_t at = vertex->first_arc; at < vertex->first_arc + vertex->arc_count; at++)
        if (!closes_cycle(expansion, &graph->arcs.items[at]))
            extend_paths(expansion, vertex, &graph->arcs.items[at]);
    ARRAY_FREE(vertex->paths);
}

static void write_totals(const struct expansion *expansion) {
    const struct given_graph *graph = expansion->graph;
    ARRAY_EACH (id, expansion->order) {
        uint32_t frame = map_id(graph->outermost_frames, expansion->functions.items[*id - 1]);
        for (size_t i = 0; frame && i < graph->measure_count; i++) {
            double total = LESSER(expansion->vertices[*id].inclusive[i], MAX_TOTAL_WEIGHT);
            if (total > 0)
                capture_write(
                    &expansion->importer->writer, RECORD_GIVEN_TOTAL,
                    &(struct given_total_record){expansion->lane, frame, weight_kind_of(i), (uint64_t)total});
        }
    }
}

static void write_counts(const struct given_graph *graph, uint32_t lane, struct importer *importer) {
    AUTO_BUFFER arcs = {0};
    ARRAY_EACH (arc, graph->arcs)
        if (arc->calls)
            counted_arc_encode(&(struct counted_arc){lane, arc->site, arc->entry, 0, arc->flags}, arc->calls,
                               &arcs);
    if (arcs.count)
        capture_write(&importer->writer, RECORD_CALL_COUNTS,
                      &(struct call_counts_record){0, 0, buffer_span(&arcs)});
}

void given_graph_write(struct given_graph *graph, uint32_t lane, double room, struct importer *importer) {
    struct expansion expansion = {graph, importer, lane};
    renumber(graph, &expansion);
    ARRAY_SORT(graph->costs, compare_costs);
    ARRAY_SORT(graph->arcs, compare_arcs);
    AUTO_FREE struct vertex *vertices = NEW_ARRAY(struct vertex, expansion.functions.count + 1);
    expansion.vertices = vertices;
    index_graph(&expansion);
    rank_all(&expansion);
    start_paths(&expansion);
    if (!graph->weights_are_costs)
        add_up_inclusive(&expansion);
    expansion.lightest_path = choose_lightest_path(&expansion, room);
    for (size_t at = expansion.order.count; at--;)
        expand(&expansion, &vertices[expansion.order.items[at]]);
    write_counts(graph, lane, importer);
    if (graph->outermost_frames)
        write_totals(&expansion);
    ARRAY_FREE(expansion.order);
    ARRAY_FREE(expansion.functions);
}
