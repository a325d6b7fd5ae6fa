/* By name, except for those that are named after a line or after stripped code. */
#include "compare/matching.h"

struct timer {
    uint64_t home; /* its file or function */
    uint64_t place;
    uint32_t side, id;
};

static int compare_timers(const void *left, const void *right) {
    const struct timer *one = left, *other = right;
    return one->home != other->home   ? ORDER(one->home, other->home)
           : one->side != other->side ? ORDER(one->side, other->side)
                                      : ORDER(one->place, other->place);
}

/* Its name ends with a line or an address. */
static struct timer read_timer(const char *name, enum side side, uint32_t id) {
    size_t length = strlen(name);
    while (length && !strchr(": ", name[length - 1]))
        length--;
    return (struct timer){hash_bytes(0, name, length), strtoull(name + length, NULL, 0), side, id};
}

/* `timers` has so many of each side. */
static void match_in_order(const struct series sides[SIDE_COUNT], const struct timer *timers, size_t count,
                           struct matching *matching) {
    AUTO_FREE double *times = NEW_ARRAY(double, 2 * count);
    bool has_moved = false;
    for (size_t i = 0; i < 2 * count; i++) {
        const struct series_stage *stage = &sides[timers[i].side].stages.items[timers[i].id];
        times[i] = stage->use.seconds[USE_ELAPSED] / (double)GREATER(stage->runs, 1);
        has_moved |= i < count && timers[i].place != timers[count + i].place;
    }
    bool is_credible = !has_moved || is_order_credible(times, times + count, count);
    for (size_t i = 0; i < count; i++) {
        const struct timer *one = &timers[i], *other = one + count;
        add_match(matching, one->id, is_credible ? other->id : 0,
                  !is_credible                 ? MATCH_UNKNOWN
                  : one->place == other->place ? MATCH_NAME
                                               : MATCH_PLACE);
        add_match(matching, 0, other->id, MATCH_UNKNOWN);
    }
}

/* An edit moves every timer below it. */
static void match_timers(const struct series sides[SIDE_COUNT], struct matching *matching) {
    ARRAY(struct timer) timers = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        for (uint32_t id = 1; id < sides[side].stages.count; id++)
            if (sides[side].stages.items[id].source == SOURCE_TIMER)
                ARRAY_PUSH(timers, read_timer(sides[side].stages.items[id].name, side, id));
    ARRAY_SORT(timers, compare_timers);
    for (size_t first = 0, end = 0; first < timers.count; first = end) {
        size_t before_count = 0;
        for (; end < timers.count && timers.items[end].home == timers.items[first].home; end++)
            before_count += timers.items[end].side == BEFORE;
        if (2 * before_count == end - first)
            match_in_order(sides, timers.items + first, before_count, matching);
    }
    ARRAY_FREE(timers);
}

static const struct match *function_match(const struct matching *functions, enum side side,
                                          const struct series_stage *stage) {
    return &functions->matches.items[functions->match_of[side][stage->function]];
}

static uint64_t stage_key(const struct matching *functions, enum side side,
                          const struct series_stage *stage) {
    const struct match *match = function_match(functions, side, stage);
    return match->basis == MATCH_NAME && (!match->ids[BEFORE] || !strchr(stage->name, '+'))
               ? hash_text(stage->name)
               : functions->match_of[side][stage->function];
}

/* Samples can make a function a stage in one run, and leave it to its callers or callees in the next. */
static bool is_regular(const struct series *series, const struct series_stage *stage) {
    return stage->source != SOURCE_PHASE || 5 * stage->runs >= 4 * series->runs.count;
}

void match_stages(const struct series sides[SIDE_COUNT], const struct matching *functions,
                  struct matching *matching) {
    matching_init(sides[BEFORE].stages.count, sides[AFTER].stages.count, matching);
    match_timers(sides, matching);
    AUTO_MAP after_ids = {0};
    for (uint32_t id = 1; id < sides[AFTER].stages.count; id++)
        map_put_id(&after_ids, stage_key(functions, AFTER, &sides[AFTER].stages.items[id]), id);
    for (uint32_t id = 1; id < sides[BEFORE].stages.count; id++) {
        const struct series_stage *stage = &sides[BEFORE].stages.items[id];
        uint32_t other = map_id(&after_ids, stage_key(functions, BEFORE, stage));
        const struct series_stage *after = &sides[AFTER].stages.items[other];
        if (other && is_regular(&sides[BEFORE], stage) && is_regular(&sides[AFTER], after))
            add_match(matching, id, other,
                      strcmp(stage->name, after->name) ? function_match(functions, BEFORE, stage)->basis
                                                       : MATCH_NAME);
    }
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        for (uint32_t id = 1; id < sides[side].stages.count; id++) {
            const struct series_stage *stage = &sides[side].stages.items[id];
            bool is_lone_function = function_match(functions, side, stage)->basis == MATCH_NONE;
            if (!is_sampled_source(stage->source) || is_lone_function)
                add_match(matching, side == BEFORE ? id : 0, side == AFTER ? id : 0,
                          stage->source == SOURCE_TIMER ? MATCH_UNKNOWN : MATCH_NONE);
        }
    }
}
