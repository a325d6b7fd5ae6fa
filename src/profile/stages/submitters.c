#include "profile/stages/submitters.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/ranking.h"

#define LONGEST_GAP (6 * MILLISECOND)
#define NEARBY (20 * MILLISECOND)
enum { MOST_SUBMITTERS = 64, DEEPEST_COMPARED = 128 };

static uint32_t *find_homes(const struct profile *profile) {
    uint32_t *homes = NEW_ARRAY(uint32_t, profile->functions.count);
    AUTO_MAP by_name = {0};
    for (uint32_t id = 1; id < profile->functions.count; id++)
        map_put_id(&by_name, hash_text(profile->functions.items[id].name), id);
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const char *name = profile->functions.items[id].name, *end = strstr(name, "::{lambda");
        homes[id] = end ? map_id(&by_name, hash_bytes(0, name, (size_t)(end - name))) : 0;
    }
    return homes;
}

static uint32_t *find_roots(const struct stage_map *map, const struct stack_facts *facts) {
    uint32_t *roots = NEW_ARRAY(uint32_t, map->lanes.count);
    ARRAY_EACH (sample, map->samples)
        if (!roots[sample->lane] && map->whole.nodes.items[sample->node].is_whole)
            roots[sample->lane] = facts[sample->node].root;
    return roots;
}

static bool is_waiting_for_threads(const struct submitters *submitters, const struct mapped_sample *sample) {
    const struct profile *profile = &submitters->map->whole;
    const char *call = profile->functions.items[node_function(profile, sample->node)].call_name;
    if (submitters->facts[sample->node].device_call)
        return false;
    return is_wait_for_thread(sample->state) || submitters->facts[sample->node].is_in_pool ||
           (call && IS_ANY(call, "sched_yield", "NtYieldExecution"));
}

/* The call that a node's own frame stands for; 0 if it is none between two functions that do the work. A
 * shared helper says little, but one that is called from the same place is the same job. */
static uint64_t call_key(const struct submitters *submitters, uint32_t stage, uint32_t node) {
    const struct profile_node *frame = &submitters->map->whole.nodes.items[node];
    const struct stack_facts *facts = &submitters->facts[node];
    uint32_t call[] = {submitters->facts[frame->parent].work, facts->work};
    return frame->is_inlined || facts->role == ROLE_GLUE || !facts->work
               ? 0
               : hash_bytes(stage, call, sizeof call) | 1;
}

static void note_functions(struct submitters *submitters, uint32_t stage, uint32_t node) {
    const struct profile *profile = &submitters->map->whole;
    for (int depth = 0; node && depth < DEEPEST_COMPARED; node = profile->nodes.items[node].parent, depth++) {
        if (submitters->facts[node].role != ROLE_GLUE)
            map_put_id(&submitters->functions_run, key_pair(stage, node_function(profile, node)), 1);
        if (call_key(submitters, stage, node))
            map_put_id(&submitters->calls_made, call_key(submitters, stage, node), 1);
    }
}

static void learn_habits(struct submitters *submitters, const struct mapped_lane *lane) {
    const struct stage_map *map = submitters->map;
    AUTO_MAP noted = {0};
    double life_s = 0;
    for (size_t i = lane->first_sample; i < lane->end_sample; i++) {
        const struct mapped_sample *sample = &map->samples.items[i];
        bool is_new = !map_id(&noted, key_pair(sample->context, sample->node));
        map_put_id(&noted, key_pair(sample->context, sample->node), 1);
        life_s += sample->busy_s;
        EACH_LINK (link, map, sample->context) {
            struct stage_habits *habits = &submitters->habits[link->stage];
            habits->wall_s += sample->busy_s;
            habits->queued_s += sample->seconds - sample->busy_s;
            habits->waiting_s += is_waiting_for_threads(submitters, sample) ? sample->busy_s : 0;
            habits->uses_pool |= submitters->facts[sample->node].is_in_pool;
            if (is_new)
                note_functions(submitters, link->stage, sample->node);
        }
    }
    for (size_t i = lane->first_sample; i < lane->end_sample; i++) {
        uint32_t stage = map->contexts.items[map->samples.items[i].context].stage;
        submitters->habits[stage].is_whole_life |= map->stages.items[stage].source == SOURCE_PHASE &&
                                                   submitters->habits[stage].wall_s > 0.9 * life_s;
    }
}

/* How long it is in stages, if it is the kind of thread that hands out work. */
static double standing_of(const struct submitters *submitters, const struct mapped_lane *lane) {
    const struct stage_map *map = submitters->map;
    bool is_main = lane_is_first(&lane->lane->record);
    double seconds = 0;
    for (size_t i = lane->first_sample; i < lane->end_sample; i++) {
        const struct mapped_sample *sample = &map->samples.items[i];
        const struct stack_facts *facts = &submitters->facts[sample->node];
        if (lane->is_drivers ||
            (facts->is_pool_thread && !is_main && map->whole.nodes.items[sample->node].is_whole))
            return 0;
        if (is_main || facts->is_in_pool ||
            map->stages.items[map->contexts.items[sample->context].stage].source != SOURCE_PHASE)
            seconds += sample->seconds;
    }
    return seconds + (lane->end_call > lane->first_call ? 1e-6 : 0);
}

void submitters_init(struct stage_map *map, const struct stack_facts *facts, struct submitters *submitters) {
    *submitters = (struct submitters){map, facts, .habits = NEW_ARRAY(struct stage_habits, map->stages.count),
                                      .roots = find_roots(map, facts), .homes = find_homes(&map->whole)};
    AUTO_MAP has_threads = {0};
    ARRAY_EACH (lane, map->lanes)
        if (!lane_is_first(&lane->lane->record))
            map_put_id(&has_threads, lane->lane->record.pid, 1);
    AUTO_RANKING lanes = {0};
    for (uint32_t index = 0; index < map->lanes.count; index++)
        if (map_id(&has_threads, map->lanes.items[index].lane->record.pid))
            ARRAY_PUSH(lanes, (struct ranked){index, standing_of(submitters, &map->lanes.items[index])});
    ranking_sort(&lanes);
    for (size_t i = 0; i < LESSER(lanes.count, MOST_SUBMITTERS) && lanes.items[i].cost > 0; i++) {
        ARRAY_PUSH(submitters->lanes, lanes.items[i].id);
        learn_habits(submitters, &map->lanes.items[lanes.items[i].id]);
    }
}

void submitters_deinit(struct submitters *submitters) {
    ARRAY_FREE(submitters->lanes);
    free(submitters->habits);
    free(submitters->roots);
    free(submitters->homes);
    map_deinit(&submitters->functions_run);
    map_deinit(&submitters->calls_made);
    map_deinit(&submitters->kinships);
}

static bool runs(const struct submitters *submitters, uint32_t stage, uint32_t function) {
    return map_id(&submitters->functions_run, key_pair(stage, function));
}

static uint32_t kinship_of(struct submitters *submitters, uint32_t stage, uint32_t leaf) {
    uint32_t known = map_id(&submitters->kinships, key_pair(stage, leaf));
    if (known)
        return known - 1;
    const struct profile *profile = &submitters->map->whole;
    uint32_t kinship = 0, depth = 0;
    for (uint32_t node = leaf; node && depth++ < DEEPEST_COMPARED; node = profile->nodes.items[node].parent) {
        /* The stage that happened to start a pool has no better claim to its jobs. */
        uint32_t function = node_function(profile, node);
        kinship += map_id(&submitters->calls_made, call_key(submitters, stage, node)) +
                   (function != submitters->facts[leaf].root &&
                    runs(submitters, stage, submitters->homes[function]));
    }
    map_put_id(&submitters->kinships, key_pair(stage, leaf), kinship + 1);
    return kinship;
}

/* A thread that takes part in the work is in the job's own stages too. */
static uint32_t around_job(const struct stage_map *map, uint32_t context, uint32_t own) {
    uint32_t around = context;
    EACH_LINK (link, map, context)
        if (!is_sampled_source(map->stages.items[link->stage].source) && context_has(map, own, link->stage))
            around = link->parent;
    return around;
}

/* Running the same function says nothing of a thread that started in the same one too. */
static void consider(struct submitters *submitters, const struct mapped_sample *work, uint32_t lane,
                     struct candidate candidate, struct candidates *candidates) {
    const struct stage_map *map = submitters->map;
    candidate.context = around_job(map, candidate.context, work->context);
    candidate.stage = map->contexts.items[candidate.context].stage;
    const struct stage_habits *habits = &submitters->habits[candidate.stage];
    const struct stack_facts *facts = &submitters->facts[work->node];
    bool is_peer = submitters->roots[lane] == submitters->roots[work->lane];
    bool may_submit = facts->is_pool_thread && habits->uses_pool;
    if (!may_submit)
        may_submit = !habits->is_whole_life && (waits_for_threads(habits) ||
                                                (!is_peer && runs(submitters, candidate.stage, facts->work)));
    if (!candidate.stage || !may_submit)
        return;
    candidate.kinship += kinship_of(submitters, candidate.stage, work->node);
    ARRAY_PUSH(*candidates, candidate);
}

/* Without a call, it is enough that the worker lives for a small part of the run. */
static void relate_lives(const struct capture_lane *creator, const struct capture_lane *worker,
                         struct candidate *candidate) {
    const struct mapped_call *call = candidate->call;
    uint64_t life_ns = elapsed_ns(worker->record.start_ns, worker->end.time_ns);
    if (worker->record.creator != creator->record.id)
        return;
    bool is_short_lived = life_ns && life_ns < elapsed_ns(creator->record.start_ns, creator->end.time_ns) / 4;
    bool has_just_started = call ? worker->record.start_ns >= call->start_ns : is_short_lived;
    candidate->kinship = has_just_started ? DEEPEST_COMPARED : 0;
    candidate->encloses_thread =
        has_just_started && life_ns && (!call || worker->end.time_ns <= call->end_ns + LONGEST_GAP);
    /* One that is only joined there ends with the call. A pool's thread would go on. */
    candidate->came_after_thread = !has_just_started && call && life_ns &&
                                   worker->end.time_ns <= call->end_ns + LONGEST_GAP && is_short_lived;
}

/* A long wait was last seen near its end, and surely began no later than a look after its estimated start. */
static bool is_within(const struct mapped_sample *sample, uint64_t time_ns, uint64_t margin_ns) {
    uint64_t sure_ns = sample->state >= STATE_BLOCKED ? (uint64_t)LESSER(0.9e9 * sample->seconds, 1e18) : 0;
    return time_ns <= sample->seen_ns + margin_ns &&
           time_ns + margin_ns + elapsed_ns(LONGEST_GAP, sure_ns) >= sample->seen_ns;
}

static bool is_unbroken(const struct stage_map *map, const struct mapped_sample *one,
                        const struct mapped_sample *next) {
    bool are_waits = one->state > STATE_KERNEL && next->state > STATE_KERNEL;
    return one->context == next->context &&
           next->seen_ns - one->seen_ns < (are_waits ? LONGEST_GAP : 2 * map->period_ns);
}

/* Between two samples, only timed calls are known for sure. Either sample may tell the rest. */
static void consider_lane(struct submitters *submitters, const struct mapped_sample *work, uint32_t index,
                          uint64_t time_ns, struct candidates *candidates) {
    const struct stage_map *map = submitters->map;
    const struct mapped_lane *lane = &map->lanes.items[index];
    const struct mapped_call *innermost = call_at(map, index, time_ns), *call = innermost;
    uint32_t timed = call ? call->context : 0, around = around_job(map, timed, work->context);
    while (call && call->context != around)
        call = call->parent ? &map->calls.items[call->parent - 1] : NULL;
    struct candidate candidate = {call, timed, .lane = (uint32_t)lane->lane->record.id};
    candidate.is_ending = call && call->end_ns - time_ns < (call->end_ns - call->start_ns) / 4;
    relate_lives(lane->lane, map->lanes.items[work->lane].lane, &candidate);
    size_t count = lane->end_sample - lane->first_sample;
    const struct mapped_sample *samples = count ? map->samples.items + lane->first_sample : NULL;
    size_t after = count_at_most(samples, count, sizeof *samples, time_ns), near_count = 0;
    uint32_t near[2];
    bool is_known = false;
    for (size_t i = after - (after > 0); i < LESSER(after + 1, count) && !is_known; i++) {
        const struct mapped_call *its_call = call_at(map, index, samples[i].seen_ns);
        if ((its_call ? its_call->context : 0) != candidate.context ||
            !is_within(&samples[i], time_ns, NEARBY))
            continue;
        is_known = is_within(&samples[i], time_ns, map->period_ns / 2) ||
                   (near_count && is_unbroken(map, &samples[i - 1], &samples[i]));
        near_count = is_known ? 0 : near_count;
        near[near_count++] = samples[i].context;
    }
    if (!near_count)
        consider(submitters, work, index, candidate, candidates);
    for (size_t i = 0; i < near_count; i++) {
        candidate.context = near[i];
        consider(submitters, work, index, candidate, candidates);
    }
    candidates->is_a_guess |= !is_known && !innermost && lane_is_first(&lane->lane->record);
}

size_t find_candidates(struct submitters *submitters, const struct mapped_sample *work, uint64_t time_ns,
                       struct candidates *candidates) {
    const struct mapped_lane *lanes = submitters->map->lanes.items;
    size_t before = candidates->count;
    candidates->is_a_guess = false;
    ARRAY_EACH (index, submitters->lanes) {
        const struct capture_lane *lane = lanes[*index].lane;
        if (*index != work->lane && lane->record.pid == lanes[work->lane].lane->record.pid &&
            time_ns >= lane->record.start_ns && (!lane->end.lane || time_ns <= lane->end.time_ns))
            consider_lane(submitters, work, *index, time_ns, candidates);
    }
    return candidates->count - before;
}
