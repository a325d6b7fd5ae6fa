/* The flat profile, call graph and index in the layout of `gprof -b`, to the millisecond.
 *
 * gprof divides a function's time among its callers by their calls. Here stacks say whose it is, within
 * cycles too. */
#include "base/clock.h"
#include "exchange/export/export.h"
#include "profile/call_graph.h"
#include "profile/ranking.h"
#include "profile/rounding.h"

#include <inttypes.h>
#include <stdio.h>

#define RULE "-----------------------------------------------\n"

/* A function, or after those a cycle as a whole. */
struct entry {
    uint32_t index; /* as printed; 0 if it is left out */
    double self_s, total_s;
    uint64_t calls, inner_calls; /* from others; from itself, or from within the cycle */
    uint64_t weight;             /* of the edges from others */
    bool has_calls;
    uint32_t first_in;                  /* an edge's index plus one */
    uint32_t first_member, next_member; /* functions */
};

struct gprof {
    const struct profile *profile;
    struct stream *stream;
    struct buffer *out;
    const struct call_graph *graph;
    const uint32_t *cycles; /* by function */
    struct entry *entries;
    uint32_t *next_in; /* by edge */
};

static struct entry *cycle_of(const struct gprof *gprof, uint32_t function) {
    return gprof->cycles[function]
               ? &gprof->entries[gprof->profile->functions.count - 1 + gprof->cycles[function]]
               : NULL;
}

/* Readers need a count on every edge, and divide time by it. Milliseconds serve where calls were not counted.
 */
static uint64_t edge_weight(const struct gprof *gprof, const struct call_edge *edge) {
    if (gprof->entries[edge->callee].has_calls)
        return whole_calls(&edge->calls);
    uint64_t milliseconds = round_next(&(struct rounding){0}, edge->total_s * 1e3);
    return GREATER(milliseconds, 1);
}

static void add_edges(struct gprof *gprof) {
    AUTO_RANKING by_cost = {0};
    for (uint32_t i = 0; i < gprof->graph->count; i++)
        ARRAY_PUSH(by_cost, (struct ranked){i, gprof->graph->items[i].total_s});
    ranking_sort(&by_cost);
    ARRAY_EACH (ranked, by_cost) {
        const struct call_edge *edge = &gprof->graph->items[ranked->id];
        struct entry *callee = &gprof->entries[edge->callee];
        struct entry *from = cycle_of(gprof, edge->caller), *to = cycle_of(gprof, edge->callee);
        gprof->next_in[ranked->id] = callee->first_in;
        callee->first_in = ranked->id + 1;
        callee->index = 1;
        gprof->entries[edge->caller].index |= edge->is_drawn;
        gprof->entries[0].total_s += edge->is_drawn && !edge->caller ? edge->total_s : 0;
        *(edge->caller == edge->callee ? &callee->inner_calls : &callee->calls) += whole_calls(&edge->calls);
        callee->weight += edge->caller == edge->callee ? 0 : edge_weight(gprof, edge);
        if (to)
            *(from == to ? &to->inner_calls : &to->calls) += whole_calls(&edge->calls);
        if (from && from != to)
            from->total_s += edge->total_s;
    }
}

static void add_functions(struct gprof *gprof, const struct ranking *by_self) {
    struct rounding rounding = {0};
    ARRAY_EACH (ranked, *by_self) {
        const struct profile_function *function = &gprof->profile->functions.items[ranked->id];
        double self_s = (double)round_next(&rounding, function->cost.self_s * 1e3) / 1e3;
        gprof->entries[ranked->id] =
            (struct entry){0, self_s, function->cost.total_s, .has_calls = function->calls.is_known};
    }
    for (size_t i = by_self->count; i--;) {
        uint32_t id = by_self->items[i].id;
        struct entry *cycle = cycle_of(gprof, id);
        if (!cycle)
            continue;
        gprof->entries[id].next_member = cycle->first_member;
        cycle->first_member = id;
        cycle->index = 1;
        cycle->has_calls |= gprof->entries[id].has_calls;
        cycle->self_s += gprof->entries[id].self_s;
        cycle->total_s += gprof->profile->functions.items[id].cost.self_s;
    }
}

static void put_flat_profile(struct gprof *gprof, const struct ranking *by_self) {
    const struct profile *profile = gprof->profile;
    double slowest_call_s = 0, cumulative_s = 0;
    ARRAY_EACH (ranked, *by_self) {
        const struct entry *entry = &gprof->entries[ranked->id];
        slowest_call_s = GREATER(slowest_call_s, entry->calls ? entry->total_s / (double)entry->calls : 0);
    }
    static const char *const units[] = {" s", "ms", "us", "ns"};
    size_t unit = 0;
    double per_second = 1;
    for (; slowest_call_s > 0 && slowest_call_s * per_second < 1 && unit + 1 < COUNT_OF(units); unit++)
        per_second *= 1000;
    buffer_format(gprof->out,
                  "Flat profile:\n\nEach sample counts as %.3g seconds.\n"
                  "  %%   cumulative   self              self     total           \n"
                  " time   seconds   seconds    calls  %s/call  %s/call  name    \n",
                  ns_seconds(profile->run.period_ns), units[unit], units[unit]);
    ARRAY_EACH (ranked, *by_self) {
        const struct entry *entry = &gprof->entries[ranked->id];
        const struct profile_function *function = &profile->functions.items[ranked->id];
        if (function->cost.self_s <= 0 && !entry->calls)
            continue;
        buffer_format(gprof->out, "%6.2f %9.3f %8.3f", 100 * profile_share(profile, function->cost.self_s),
                      cumulative_s += entry->self_s, entry->self_s);
        double each = entry->calls ? per_second / (double)entry->calls : 0;
        if (entry->calls)
            buffer_format(gprof->out, " %8" PRIu64 " %8.2f %8.2f  ", entry->calls,
                          function->cost.self_s * each, entry->total_s * each);
        else
            buffer_format(gprof->out, "%29s", "");
        put_plain_name(gprof->out, function->name);
        buffer_byte(gprof->out, '\n');
        stream_drain(gprof->stream);
    }
}

static void put_name(struct gprof *gprof, uint32_t function) {
    put_plain_name(gprof->out, caller_name(gprof->profile, function));
    if (gprof->cycles[function])
        buffer_format(gprof->out, " <cycle %" PRIu32 ">", gprof->cycles[function]);
    buffer_format(gprof->out, " [%" PRIu32 "]\n", gprof->entries[function].index);
}

static void put_times(struct buffer *out, double self_s, double total_s) {
    buffer_format(out, " %7.3f %7.3f", self_s, GREATER(total_s - self_s, 0));
}

static void put_edge(struct gprof *gprof, const struct call_edge *edge, uint32_t named) {
    uint64_t weight = edge_weight(gprof, edge);
    if (edge->caller == edge->callee) {
        buffer_format(gprof->out, "%28s %7" PRIu64 "%13s", "", weight, "");
    } else {
        buffer_format(gprof->out, "%12s", "");
        put_times(gprof->out, edge->self_s, edge->total_s);
        buffer_format(gprof->out, " %7" PRIu64 "/%-7" PRIu64 "     ", weight,
                      gprof->entries[edge->callee].weight);
    }
    put_name(gprof, named);
}

static void put_calls(struct buffer *out, uint64_t calls, uint64_t inner_calls) {
    buffer_format(out, " %7" PRIu64, calls);
    if (inner_calls)
        buffer_format(out, "+%-7" PRIu64 " ", inner_calls);
    else
        buffer_format(out, "%9s", "");
}

static void put_primary_figures(struct gprof *gprof, const struct entry *entry) {
    char index[16];
    snprintf(index, sizeof index, "[%" PRIu32 "]", entry->index);
    buffer_format(gprof->out, "%-6s %5.1f", index, 100 * profile_share(gprof->profile, entry->total_s));
    put_times(gprof->out, entry->self_s, entry->total_s);
    if (entry->has_calls)
        put_calls(gprof->out, entry->calls, entry->inner_calls);
    else
        buffer_format(gprof->out, "%17s", "");
}

static void put_function(struct gprof *gprof, uint32_t function) {
    const struct entry *entry = &gprof->entries[function];
    bool has_caller = false;
    for (uint32_t in = entry->first_in; in; in = gprof->next_in[in - 1]) {
        const struct call_edge *edge = &gprof->graph->items[in - 1];
        has_caller |= edge->is_drawn;
        if (edge->is_drawn)
            put_edge(gprof, edge, edge->caller);
    }
    if (!has_caller)
        buffer_format(gprof->out, "%49s<spontaneous>\n", "");
    put_primary_figures(gprof, entry);
    put_name(gprof, function);
    EACH_EDGE_FROM (edge, gprof->graph, function)
        if (edge->is_drawn)
            put_edge(gprof, edge, edge->callee);
}

static void put_cycle(struct gprof *gprof, const struct entry *cycle) {
    put_primary_figures(gprof, cycle);
    buffer_format(gprof->out, "<cycle %" PRIu32 " as a whole> [%" PRIu32 "]\n",
                  gprof->cycles[cycle->first_member], cycle->index);
    for (uint32_t id = cycle->first_member; id; id = gprof->entries[id].next_member) {
        const struct entry *member = &gprof->entries[id];
        buffer_format(gprof->out, "%12s", "");
        put_times(gprof->out, member->self_s, member->total_s);
        put_calls(gprof->out, member->weight, member->inner_calls);
        buffer_append(gprof->out, "    ");
        put_name(gprof, id);
    }
}

static void put_call_graph(struct gprof *gprof, const struct ranking *by_total) {
    const struct profile *profile = gprof->profile;
    buffer_format(gprof->out,
                  "\f\n\t\t\tCall graph\n\n\ngranularity: whole stacks, for %.3f seconds of %s time\n"
                  "Where a function's own line has no count of calls, the fractions of its callers are "
                  "milliseconds.\n\n"
                  "index %% time    self  children    called     name\n",
                  profile->run.whole_s, profile->counts_waits ? "wall" : "CPU");
    ARRAY_EACH (ranked, *by_total) {
        if (ranked->id < profile->functions.count)
            put_function(gprof, ranked->id);
        else
            put_cycle(gprof, &gprof->entries[ranked->id]);
        buffer_append(gprof->out, RULE);
        stream_drain(gprof->stream);
    }
}

static int compare_names(const void *left, const void *right, void *context) {
    const struct profile *profile = context;
    uint32_t one = ((const struct ranked *)left)->id, other = ((const struct ranked *)right)->id;
    int order = GREATER(one, other) < profile->functions.count
                    ? strcmp(profile->functions.items[one].name, profile->functions.items[other].name)
                    : 0;
    return order ? order : ORDER(one, other);
}

/* In one column, as gprof does with names too long for three. */
static void put_index(struct gprof *gprof, struct ranking *entries) {
    const struct profile *profile = gprof->profile;
    buffer_append(gprof->out, "\f\nIndex by function name\n\n");
    if (entries->count)
        qsort_r(entries->items, entries->count, sizeof *entries->items, compare_names, (void *)profile);
    ARRAY_EACH (ranked, *entries) {
        char index[16];
        snprintf(index, sizeof index, "[%" PRIu32 "]", gprof->entries[ranked->id].index);
        buffer_format(gprof->out, "%6s ", index);
        if (ranked->id < profile->functions.count)
            put_plain_name(gprof->out, caller_name(profile, ranked->id));
        else
            buffer_format(gprof->out, "<cycle %zu>", ranked->id + 1 - profile->functions.count);
        buffer_byte(gprof->out, '\n');
        stream_drain(gprof->stream);
    }
}

void write_gprof(const struct export_request *request, struct stream *stream) {
    const struct profile *profile = request->profile;
    AUTO_CALL_GRAPH graph = call_graph_of(profile, EDGES_BY_FUNCTION);
    uint32_t cycle_count;
    AUTO_FREE uint32_t *cycles = find_cycles(&graph, &cycle_count);
    AUTO_FREE struct entry *entries = NEW_ARRAY(struct entry, profile->functions.count + cycle_count);
    AUTO_FREE uint32_t *next_in = NEW_ARRAY(uint32_t, graph.count);
    struct gprof gprof = {profile, stream, &stream->buffer, &graph, cycles, entries, next_in};
    AUTO_RANKING by_self = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++)
        ARRAY_PUSH(by_self, (struct ranked){id, profile->functions.items[id].cost.self_s,
                                            profile->functions.items[id].calls.calls});
    ranking_sort(&by_self);
    add_functions(&gprof, &by_self);
    add_edges(&gprof);

    AUTO_RANKING by_total = {0};
    for (uint32_t id = 0; id < profile->functions.count + cycle_count; id++)
        if (entries[id].index)
            ARRAY_PUSH(by_total, (struct ranked){id, entries[id].total_s, id >= profile->functions.count});
    ranking_sort(&by_total);
    for (uint32_t i = 0; i < by_total.count; i++)
        entries[by_total.items[i].id].index = i + 1;
    put_flat_profile(&gprof, &by_self);
    put_call_graph(&gprof, &by_total);
    put_index(&gprof, &by_total);
}
