#include "profile/calls.h"

#include "capture/counted_calls.h"

/* Of a count, how much may be spread over the edges of the selected time before it is unknown. */
#define MOST_SPREAD 0.2

/* An arc on all the selected threads. */
struct arc_sum {
    double calls;
    double straddling; /* all its calls in stretches that are only partly selected */
    uint32_t caller_line, callee;
};

struct arc_sums {
    struct map ids;
    ARRAY(struct counted_arc) arcs;
    ARRAY(struct arc_sum) sums;
};

static double selected_share(const struct call_counts_record *record, struct profile_filter filter) {
    if (record->start_ns >= filter.from_ns && record->end_ns <= filter.to_ns)
        return 1;
    uint64_t from_ns = GREATER(record->start_ns, filter.from_ns),
             to_ns = LESSER(record->end_ns, filter.to_ns);
    return from_ns < to_ns ? (double)(to_ns - from_ns) / (double)(record->end_ns - record->start_ns) : 0;
}

static void sum_arcs(const struct capture *capture, const struct lane_accounts *accounts,
                     struct arc_sums *all) {
    ARRAY_EACH (record, capture->call_counts) {
        double share = selected_share(record, accounts->filter);
        struct counted_arc arc;
        uint64_t calls;
        for (struct cursor body = cursor_over(record->arcs);
             share > 0 && counted_arc_decode(&body, &arc, &calls);) {
            const struct capture_lane *lane = capture_lane(capture, arc.lane);
            if (accounts->filter.thread &&
                !(lane && accounts->lanes[lane - capture->lanes.items].is_selected))
                continue;
            arc.lane = 0;
            uint32_t id = map_intern(&all->ids, all->arcs.items, all->arcs.count, &arc, sizeof arc);
            if (id > all->arcs.count)
                ARRAY_PUSH(all->arcs, arc);
            ARRAY_EXTEND(all->sums, id);
            all->sums.items[id - 1].calls += share * (double)calls;
            all->sums.items[id - 1].straddling += share < 1 ? (double)calls : 0;
        }
    }
}

/* One of the functions that an address is in. Its place is 0 if the address has no name. */
struct spot {
    const struct capture_module *module;
    uint32_t place;
};

static struct spot innermost_at(const struct capture *capture, uint32_t frame_id) {
    const struct frame *frame = frame_id < capture->frames.count ? &capture->frames.items[frame_id] : NULL;
    const struct capture_module *module = frame ? capture_module(capture, frame->module) : NULL;
    return (struct spot){module, module ? names_place_at(&module->names, frame_running_address(frame)) : 0};
}

static struct spot host_of(struct spot spot) {
    return (struct spot){spot.module,
                         spot.place ? spot.module->names.places.items[spot.place - 1].inlined_at : 0};
}

static struct spot outermost(struct spot spot) {
    while (host_of(spot).place)
        spot = host_of(spot);
    return spot;
}

static const char *name_at(struct spot spot) {
    const struct module_names *names = &spot.module->names;
    return names_text(names, names->functions.items[names->places.items[spot.place - 1].function - 1].name);
}

/* Where code is not position-independent, a library function's address is that of its stub, f@plt. */
static bool is_same_function(struct spot spot, struct spot entered) {
    size_t length = strcspn(name_at(entered), "@");
    return !strncmp(name_at(spot), name_at(entered), length) && !name_at(spot)[length];
}

static uint32_t line_at(struct stack_builder *builder, struct spot spot) {
    return spot.place ? line_of_place(builder, spot.module, spot.place) : 0;
}

static uint32_t function_at(struct stack_builder *builder, struct spot spot) {
    uint32_t line = line_at(builder, spot);
    return builder->profile->lines.items[line].function;
}

/* The copy that ran is preferred to the address that stands for a function, since samples go to that copy. */
static void name_arc(struct stack_builder *builder, const struct counted_arc *arc, struct arc_sum *sum) {
    struct spot caller = innermost_at(builder->capture, arc->site),
                hook = innermost_at(builder->capture, arc->hook);
    struct spot callee = outermost(hook), entered = outermost(innermost_at(builder->capture, arc->function));
    if (entered.place) {
        for (callee = hook; callee.place && !is_same_function(callee, entered);)
            callee = host_of(callee);
        caller = !callee.place ? hook : host_of(callee).place ? host_of(callee) : caller;
        callee = callee.place ? callee : entered;
    }
    sum->callee = function_at(builder, callee);
    sum->caller_line = line_at(builder, caller);
}

static bool is_into_head(const struct counted_arc *arc) {
    return !(arc->flags & ARC_INTO_PART);
}

/* Drops what would count one call twice: with both kinds of instrumentation, or in a head and then its part.
 */
static void drop_repeats(struct stack_builder *builder, struct arc_sums *all) {
    AUTO_MAP reported = {0};
    AUTO_MAP heads = {0};
    for (size_t i = 0; i < all->arcs.count; i++) {
        if (all->arcs.items[i].function)
            map_put_id(&reported, all->sums.items[i].callee, 1);
        else if (is_into_head(&all->arcs.items[i]))
            map_put_id(&heads, key_pair(all->arcs.items[i].site, all->sums.items[i].callee), 1);
    }
    for (size_t i = 0; i < all->arcs.count; i++) {
        const struct counted_arc *arc = &all->arcs.items[i];
        struct arc_sum *sum = &all->sums.items[i];
        bool is_from_head =
            !is_into_head(arc) &&
            (map_id(&heads, key_pair(arc->site, sum->callee)) ||
             function_at(builder, outermost(innermost_at(builder->capture, arc->site))) == sum->callee);
        if (!arc->function && (is_from_head || map_id(&reported, sum->callee)))
            sum->callee = 0;
        struct call_count *count = &builder->profile->functions.items[sum->callee].calls;
        count->lacks_inlined |= !is_into_head(arc);
        count->is_from_pg = !arc->function;
    }
}

static void add_to_count(struct call_count *count, const struct arc_sum *sum) {
    count->calls += sum->calls;
    count->straddling += sum->straddling;
    count->is_known = count->calls >= 1 && count->straddling <= MOST_SPREAD * count->calls;
}

static void add_arcs(struct profile *profile, const struct arc_sums *all) {
    AUTO_MAP positions = {0};
    ARRAY_EACH (sum, all->sums) {
        if (!sum->callee)
            continue;
        uint64_t key = key_pair(sum->caller_line, sum->callee);
        if (!map_id(&positions, key)) {
            ARRAY_PUSH(profile->arcs, (struct profile_arc){sum->caller_line, sum->callee});
            map_put_id(&positions, key, (uint32_t)profile->arcs.count);
        }
        add_to_count(&profile->arcs.items[map_id(&positions, key) - 1].calls, sum);
        add_to_count(&profile->functions.items[sum->callee].calls, sum);
    }
}

struct call_node {
    double own_s; /* with its callees, and without the instrumentation */
    uint32_t first_child, next_sibling;
};

static struct call_count *count_that_covers(struct profile *profile, uint32_t node) {
    struct call_count *count = &profile->functions.items[node_function(profile, node)].calls;
    bool is_missed = count->is_from_pg && profile->nodes.items[node].is_inlined;
    count->lacks_inlined |= is_missed;
    return is_missed ? NULL : count;
}

/* A recursive stack counts once. */
static void add_times(struct profile *profile) {
    const struct profile_node *nodes = profile->nodes.items;
    AUTO_FREE struct call_node *tree = NEW_ARRAY(struct call_node, profile->nodes.count);
    AUTO_FREE uint32_t *times_on_path = NEW_ARRAY(uint32_t, profile->functions.count);
    for (uint32_t id = (uint32_t)profile->nodes.count - 1; id; id--) {
        bool is_own =
            profile->functions.items[node_function(profile, id)].kind != FUNCTION_KIND_INSTRUMENTATION;
        tree[id].own_s = is_own ? tree[id].own_s + nodes[id].cost.self_s : 0;
        tree[nodes[id].parent].own_s += tree[id].own_s;
        tree[id].next_sibling = tree[nodes[id].parent].first_child;
        tree[nodes[id].parent].first_child = id;
    }
    for (uint32_t id = tree[0].first_child, next; id; id = next) {
        struct call_count *count = count_that_covers(profile, id);
        if (count && !times_on_path[node_function(profile, id)]++ && count->is_known)
            count->each_s += tree[id].own_s / count->calls;
        for (next = tree[id].first_child; id && !next; id = nodes[id].parent) {
            times_on_path[node_function(profile, id)] -= count_that_covers(profile, id) != NULL;
            next = tree[id].next_sibling;
        }
    }
}

static void warn(struct profile *profile, const char *kind, const char *message) {
    ARRAY_PUSH(profile->warnings, (struct profile_warning){kind, profile_text(profile, message)});
}

void warn_of_calls(struct profile *profile) {
    const struct profile_function *inlined = NULL;
    bool is_spread = false;
    for (size_t id = 1; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        is_spread |= function->calls.straddling > 0;
        if (function->calls.lacks_inlined && (!inlined || function->cost.total_s > inlined->cost.total_s))
            inlined = function;
    }
    if (is_spread)
        warn(profile, "calls-estimated",
             "Calls are stored for stretches of time, and the selected time cuts through some. Counts that "
             "depend on those are estimates, within a fifth, or are left out. A longer selection has more.");
    if (!inlined)
        return;
    AUTO_FREE char *message = format_text("-pg does not count calls that were inlined, as some of %s were. "
                                          "-finstrument-functions counts them all.",
                                          inlined->name);
    warn(profile, "calls-inlined", message);
}

void add_calls(struct stack_builder *builder, const struct lane_accounts *accounts) {
    struct arc_sums all = {0};
    sum_arcs(builder->capture, accounts, &all);
    for (size_t i = 0; i < all.arcs.count; i++)
        name_arc(builder, &all.arcs.items[i], &all.sums.items[i]);
    drop_repeats(builder, &all);
    add_arcs(builder->profile, &all);
    if (builder->profile->arcs.count)
        add_times(builder->profile);
    map_deinit(&all.ids);
    ARRAY_FREE(all.arcs);
    ARRAY_FREE(all.sums);
}
