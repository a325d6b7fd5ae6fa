#include "profile/stages/timed_calls.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>

enum { DEEPEST_CALL = 256 };

/* cv::TickMeter is inline, so the line that started it is further out. */
static char *timer_name(struct stack_builder *builder, uint64_t stack) {
    const struct profile *profile = builder->profile;
    uint32_t node =
        node_for_sample(builder, &(struct sample){.stack = (uint32_t)stack, .end = END_THREAD_ENTRY});
    while (profile->nodes.items[node].parent &&
           starts_with(profile->functions.items[node_function(profile, node)].name, "cv::TickMeter::"))
        node = profile->nodes.items[node].parent;
    const struct profile_line *line = &profile->lines.items[profile->nodes.items[node].line];
    if (line->number)
        return format_text("%s:%" PRIu32, path_name(line->file), line->number);
    const struct capture *capture = builder->capture;
    uint32_t frame = stack < capture->stacks.count ? capture->stacks.items[stack].frame : 0;
    return format_text("timer in %s at %#" PRIx64, profile->functions.items[line->function].name,
                       frame < capture->frames.count ? capture->frames.items[frame].address : 0);
}

static void add_stages(struct stack_builder *builder, struct stage_map *map) {
    static const enum stage_source sources[] = {
        [STAGE_MARKED] = SOURCE_MARKED, [STAGE_FUNCTION] = SOURCE_FUNCTION, [STAGE_TIMER] = SOURCE_TIMER,
        [STAGE_REGION] = SOURCE_REGION, [STAGE_FRAME] = SOURCE_FRAME,       [STAGE_WANTED] = SOURCE_WANTED};
    AUTO_MAP withdrawn = {0};
    ARRAY_EACH (record, builder->capture->stages)
        if (record->kind == STAGE_WITHDRAWN)
            map_put_id(&withdrawn, record->id, 1);
    ARRAY_EACH (record, builder->capture->stages) {
        if (!record->kind || record->kind >= COUNT_OF(sources) || map_id(&withdrawn, record->id))
            continue;
        AUTO_FREE char *name = record->stack ? timer_name(builder, record->stack) : copy_text(record->name);
        map_put_id(&map->by_capture_id, record->id, stage_map_add(map, sources[record->kind], name));
    }
    ARRAY_EACH (tally, builder->capture->stage_tallies)
        map->stages.items[map_id(&map->by_capture_id, tally->stage)].is_tallied |= tally->calls > 0;
}

static void add_calls(const struct capture *capture, struct stage_map *map) {
    uint64_t last_news_ns = 0;
    ARRAY_EACH (call, capture->stage_calls)
        last_news_ns = GREATER(last_news_ns, call->end_ns);
    ARRAY_EACH (call, capture->stage_calls) {
        struct mapped_call mapped = {call->start_ns, call->end_ns, lane_index(capture, call->lane),
                                     map_id(&map->by_capture_id, call->stage), .ending = call->ending};
        bool is_outdated =
            call->ending == CALL_STILL_OPEN && (capture->has_end || call->end_ns < last_news_ns);
        if (!mapped.stage || is_outdated)
            continue;
        map->stages.items[mapped.stage].was_left_open |= call->ending == CALL_LEFT_OPEN;
        if (map->stages.items[mapped.stage].source == SOURCE_FRAME)
            ARRAY_PUSH(map->frames, mapped);
        else
            ARRAY_PUSH(map->calls, mapped);
    }
}

static int compare_by_lane(const void *left, const void *right) {
    const struct mapped_call *one = left, *other = right;
    int order = ORDER(one->lane, other->lane);
    order = order ? order : ORDER(one->start_ns, other->start_ns);
    order = order ? order : ORDER(other->end_ns, one->end_ns);
    return order ? order : ORDER(one->stage, other->stage);
}

/* Calls of threads that were never found share the last lane, and so say nothing about each other. */
static void find_parents(struct stage_map *map) {
    size_t depth = 0;
    for (size_t i = 0; i < map->calls.count; i++) {
        struct mapped_call *calls = map->calls.items, *call = &calls[i];
        struct mapped_lane *lane = &map->lanes.items[call->lane];
        bool is_first = !i || calls[i - 1].lane != call->lane;
        lane->first_call = is_first ? i : lane->first_call;
        lane->end_call = i + 1;
        call->parent = is_first || call->lane + 1 == map->lanes.count ? 0 : (uint32_t)i;
        for (depth = call->parent ? depth + 1 : 0;
             call->parent && (calls[call->parent - 1].end_ns <= call->start_ns || depth > DEEPEST_CALL);
             depth--)
            call->parent = calls[call->parent - 1].parent;
        uint32_t outer = call->parent ? calls[call->parent - 1].context : 0;
        call->is_recursive = context_has(map, outer, call->stage);
        call->context = context_extend(map, (struct stage_context){outer, call->stage, call->group});
    }
}

void nest_calls(struct stage_map *map) {
    size_t kept = 0;
    ARRAY_EACH (call, map->calls)
        if (call->stage && !is_sampled_source(map->stages.items[call->stage].source))
            map->calls.items[kept++] = *call;
    map->calls.count = kept;
    ARRAY_EACH (lane, map->lanes)
        lane->first_call = lane->end_call = 0;
    find_parents(map);
}

/* A tic whose toc was skipped would otherwise swallow all the later calls of its stage. */
static void drop_abandoned_calls(struct stage_map *map) {
    AUTO_MAP latest = {0};
    for (size_t i = map->calls.count; i--;) {
        struct mapped_call *call = &map->calls.items[i];
        uint64_t key = key_pair(call->lane, call->stage);
        bool is_abandoned = call->ending == CALL_LEFT_OPEN && map_id(&latest, key) &&
                            map->stages.items[call->stage].source == SOURCE_MARKED;
        map_put_id(&latest, key, 1);
        call->stage = is_abandoned ? 0 : call->stage;
    }
}

void map_timed_calls(struct stack_builder *builder, struct stage_map *map) {
    add_stages(builder, map);
    add_calls(builder->capture, map);
    ARRAY_SORT(map->calls, compare_by_lane);
    ARRAY_SORT(map->frames, compare_leading_keys);
    drop_abandoned_calls(map);
    /* A function that was timed by request needs no second row from its library's region. */
    for (size_t id = 1; id < map->stages.count; id++)
        if (map->stages.items[id].source == SOURCE_REGION &&
            stage_map_find(map, SOURCE_FUNCTION, map->stages.items[id].name))
            map->stages.items[id].source = SOURCE_LIBRARY;
    nest_calls(map);
}
