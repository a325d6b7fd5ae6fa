/* By name; stripped code by its build, its instructions or its place; and what remains by where its time
 * went.
 */
#include "compare/function_times.h"
#include "compare/matching.h"
#include "compare/ratio.h"

#define WORTH_PLACING 0.01 /* of the CPU time: what is smaller may be sampled on one side only */
enum { DEEPEST_PLACING = 64 };

struct standing {
    double self_s, total_s, heaviest_s;
    uint32_t caller; /* of its heaviest stack: the nearest other function that is not inlined */
    uint32_t worker; /* the innermost function of its heaviest stack */
};

struct matcher {
    const struct series *sides;
    struct matching *matching;
    struct standing *standings[SIDE_COUNT];
    double cpu_s[SIDE_COUNT];
};

static const struct series_function *function_at(const struct matcher *matcher, enum side side, uint32_t id) {
    return &matcher->sides[side].functions.items[id];
}

static void find_standings(struct matcher *matcher, enum side side) {
    const struct series *series = &matcher->sides[side];
    size_t count = series->functions.count, runs = series->runs.count;
    struct standing *standings = matcher->standings[side] = NEW_ARRAY(struct standing, count);
    AUTO_FREE uint32_t *selves = NEW_ARRAY(uint32_t, count);
    for (uint32_t id = 0; id < count; id++)
        selves[id] = id;
    struct function_times times;
    function_times_init(series, runs, selves, count, NULL, &times);
    for (size_t id = 0; id < count; id++)
        standings[id] = (struct standing){trimmed_mean(times.self_s + id * runs, runs),
                                          trimmed_mean(times.total_s + id * runs, runs)};
    function_times_deinit(&times);

    AUTO_FREE double *totals = mean_node_totals(series);
    matcher->cpu_s[side] = totals[0];
    const struct series_node *nodes = series->nodes.items;
    AUTO_FREE uint32_t *heaviest_children = NEW_ARRAY(uint32_t, series->nodes.count);
    AUTO_FREE uint32_t *workers = NEW_ARRAY(uint32_t, series->nodes.count);
    for (uint32_t id = (uint32_t)series->nodes.count - 1; id; id--) {
        uint32_t *sibling = &heaviest_children[nodes[id].parent];
        workers[id] = heaviest_children[id] ? workers[heaviest_children[id]] : nodes[id].function;
        *sibling = !*sibling || totals[id] > totals[*sibling] ? id : *sibling;
    }
    for (size_t id = 1; id < series->nodes.count; id++) {
        struct standing *standing = &standings[nodes[id].function];
        if (totals[id] <= standing->heaviest_s)
            continue;
        uint32_t caller = nodes[id].parent;
        while (nodes[caller].is_inlined)
            caller = nodes[caller].parent;
        standing->heaviest_s = totals[id];
        standing->caller = nodes[caller].function;
        standing->worker = workers[id];
    }
}

static const char *offset_of(const struct series_function *function) {
    return function->kind == FUNCTION_KIND_STRIPPED ? strrchr(function->name, '+') : NULL;
}

static uint64_t text_key(uint64_t seed, const char *text) {
    return hash_bytes(seed, text, strlen(text));
}

/* An offset means something only within its build. */
static uint64_t name_key(const struct series_function *function) {
    const char *offset = offset_of(function);
    return offset && function->build ? text_key(function->build, offset) : text_key(0, function->name);
}

static uint64_t shape_key(const struct series_function *function) {
    return function->shape ? text_key(function->shape, function->module) : 0;
}

static bool is_either_stripped(const struct matcher *matcher, uint32_t before, uint32_t after) {
    return offset_of(function_at(matcher, BEFORE, before)) || offset_of(function_at(matcher, AFTER, after));
}

/* Pairs those whose key is on each side just once. */
static void match_by_key(struct matcher *matcher, uint64_t (*key_of)(const struct series_function *),
                         enum match_basis basis) {
    struct map ids[SIDE_COUNT] = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        for (uint32_t id = 1; id < matcher->sides[side].functions.count; id++) {
            uint64_t key = key_of(function_at(matcher, side, id));
            if (key)
                map_put_id(&ids[side], key, map_id(&ids[side], key) ? UINT32_MAX : id);
        }
    }
    for (uint32_t id = 1; id < matcher->sides[BEFORE].functions.count; id++) {
        uint64_t key = key_of(function_at(matcher, BEFORE, id));
        uint32_t other = key && map_id(&ids[BEFORE], key) == id ? map_id(&ids[AFTER], key) : 0;
        if (other && other != UINT32_MAX &&
            (basis == MATCH_NAME || is_either_stripped(matcher, id, other) ||
             function_at(matcher, BEFORE, id)->build != function_at(matcher, AFTER, other)->build))
            add_match(matcher->matching, id, other, basis);
    }
    map_deinit(&ids[BEFORE]);
    map_deinit(&ids[AFTER]);
}

struct callee {
    uint64_t family; /* its module, and its caller's match */
    uint64_t address;
    uint32_t side, id;
};

static int compare_callees(const void *left, const void *right) {
    const struct callee *one = left, *other = right;
    return one->family != other->family ? ORDER(one->family, other->family)
           : one->side != other->side   ? ORDER(one->side, other->side)
                                        : ORDER(one->address, other->address);
}

/* A rebuild moves functions, but seldom changes their order. */
static void match_family(struct matcher *matcher, const struct callee *callees, size_t count) {
    size_t half = count / 2;
    if (count % 2 || callees[half - 1].side != BEFORE || callees[half].side != AFTER)
        return;
    AUTO_FREE double *times = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++)
        times[i] = matcher->standings[callees[i].side][callees[i].id].total_s;
    if (!is_order_credible(times, times + half, half))
        return;
    for (size_t i = 0; i < half; i++) {
        uint32_t before = callees[i].id, after = callees[half + i].id;
        const struct series_function *one = function_at(matcher, BEFORE, before),
                                     *other = function_at(matcher, AFTER, after);
        /* In one build, two offsets are two functions. */
        if (is_either_stripped(matcher, before, after) &&
            (one->build != other->build || one->kind != other->kind))
            add_match(matcher->matching, before, after, MATCH_PLACE);
    }
}

static bool match_by_place(struct matcher *matcher) {
    ARRAY(struct callee) callees = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const uint32_t *match_of = matcher->matching->match_of[side];
        for (uint32_t id = 1; id < matcher->sides[side].functions.count; id++) {
            const struct series_function *function = function_at(matcher, side, id);
            const struct standing *standing = &matcher->standings[side][id];
            if (!match_of[id] && function->address && (match_of[standing->caller] || !standing->caller) &&
                standing->total_s > WORTH_PLACING * matcher->cpu_s[side])
                ARRAY_PUSH(callees, (struct callee){text_key(match_of[standing->caller], function->module),
                                                    function->address, side, id});
        }
    }
    ARRAY_SORT(callees, compare_callees);
    size_t known = matcher->matching->matches.count;
    for (size_t first = 0, end = 0; first < callees.count; first = end) {
        while (end < callees.count && callees.items[end].family == callees.items[first].family)
            end++;
        match_family(matcher, callees.items + first, end - first);
    }
    ARRAY_FREE(callees);
    return matcher->matching->matches.count > known;
}

static bool has_build(const struct series *series, uint64_t build) {
    ARRAY_EACH (function, series->functions)
        if (function->build == build)
            return true;
    return false;
}

/* The nearest of its callers that is on both sides; NULL if there is none. */
static const struct match *matched_caller(const struct matcher *matcher, enum side side, uint32_t id) {
    for (int steps = 0; steps < DEEPEST_PLACING && (id = matcher->standings[side][id].caller); steps++) {
        const struct match *match = &matcher->matching->matches.items[matcher->matching->match_of[side][id]];
        if (match->ids[BEFORE] && match->ids[AFTER])
            return match;
    }
    return NULL;
}

/* Without lines, inlined code cannot be seen. Even with them, a function that ends in a jump cannot. */
static bool is_absorbed(const struct matcher *matcher, enum side side, uint32_t id) {
    enum side far = side == BEFORE ? AFTER : BEFORE;
    const struct match *caller = matched_caller(matcher, side, id);
    const struct series_function *function = function_at(matcher, side, id);
    if (!caller || function->kind != FUNCTION_KIND_NAMED)
        return false;
    const struct series_function *near_code = function_at(matcher, side, caller->ids[side]),
                                 *far_code = function_at(matcher, far, caller->ids[far]);
    const struct standing *own = &matcher->standings[side][id],
                          *near_caller = &matcher->standings[side][caller->ids[side]],
                          *far_caller = &matcher->standings[far][caller->ids[far]];
    if (function->build != near_code->build ||
        (near_code->build == far_code->build && near_code->has_lines == far_code->has_lines))
        return false;
    const struct matching *matching = matcher->matching;
    if (own->self_s < 0.5 * own->total_s &&
        matching->matches.items[matching->match_of[side][own->worker]].ids[far])
        return near_caller->total_s - far_caller->total_s < 0.5 * own->total_s;
    return !far_code->has_lines && far_caller->self_s - near_caller->self_s > 0.2 * own->total_s;
}

static void add_unmatched(struct matcher *matcher, enum side side) {
    const struct series *far = &matcher->sides[side == BEFORE ? AFTER : BEFORE];
    AUTO_MAP builds = {0}; /* 2 for those that the other side has too */
    for (uint32_t id = 1; id < matcher->sides[side].functions.count; id++) {
        const struct series_function *function = function_at(matcher, side, id);
        if (matcher->matching->match_of[side][id])
            continue;
        if (!map_id(&builds, function->build))
            map_put_id(&builds, function->build, has_build(far, function->build) ? 2 : 1);
        const struct match *caller = matched_caller(matcher, side, id);
        bool faces_stripped = caller && caller->basis != MATCH_NAME && !offset_of(function) &&
                              function->build == function_at(matcher, side, caller->ids[side])->build;
        bool is_unknown = faces_stripped || (offset_of(function) && map_id(&builds, function->build) == 1);
        add_match(matcher->matching, side == BEFORE ? id : 0, side == AFTER ? id : 0,
                  is_unknown                       ? MATCH_UNKNOWN
                  : is_absorbed(matcher, side, id) ? MATCH_ABSORBED
                                                   : MATCH_NONE);
    }
}

void match_functions(const struct series sides[SIDE_COUNT], struct matching *matching) {
    struct matcher matcher = {sides, matching};
    matching_init(sides[BEFORE].functions.count, sides[AFTER].functions.count, matching);
    find_standings(&matcher, BEFORE);
    find_standings(&matcher, AFTER);
    match_by_key(&matcher, name_key, MATCH_NAME);
    match_by_key(&matcher, shape_key, MATCH_CODE);
    for (int depth = 0; depth < DEEPEST_PLACING && match_by_place(&matcher);)
        depth++;
    add_unmatched(&matcher, BEFORE);
    add_unmatched(&matcher, AFTER);
    free(matcher.standings[BEFORE]);
    free(matcher.standings[AFTER]);
}
