#include "profile/stages/stage_map.h"

#include "base/clock.h"
#include "base/sort.h"
#include "profile/devices/device_costs.h"
#include "profile/python.h"
#include "profile/ranking.h"
#include "profile/stages/call_groups.h"
#include "profile/stages/origins.h"
#include "profile/stages/pools.h"
#include "profile/stages/timed_calls.h"

#define MOSTLY 0.8

struct device_calls {
    struct mapped_sample *items;
    size_t count, capacity;
};

static void add_samples(struct stack_builder *builder, const struct lane_accounts *accounts,
                        struct stage_map *map) {
    for (size_t i = 0; i < accounts->count; i++) {
        map->lanes.items[i].first_sample = map->lanes.items[i].end_sample = map->samples.count;
        map->samples.count += accounts->lanes[i].is_selected ? accounts->lanes[i].selected_count : 0;
    }
    ARRAY_RESERVE(map->samples, map->samples.count);
    struct sample sample;
    uint32_t index = 0;
    for (struct sample_reader reader = {builder->capture}; capture_next_sample(&reader, &sample); index++) {
        struct sample_worth worth = sample_worth(accounts, builder->capture, &sample);
        if (!worth.account)
            continue;
        uint32_t node = node_for_sample(builder, &sample);
        map->whole.nodes.items[node].cost.self_s += worth.cpu_s + worth.wait_s;
        /* Its time was rounded down. */
        uint64_t seen_ns = elapsed_ns(sample.seen_us * MICROSECOND, sample.time_ns) + MICROSECOND / 2;
        uint32_t lane = (uint32_t)(worth.account - accounts->lanes);
        map->samples.items[map->lanes.items[lane].end_sample++] =
            (struct mapped_sample){seen_ns,
                                   (float)(worth.cpu_s + worth.wait_s),
                                   (float)busy_seconds(&sample, worth),
                                   index,
                                   lane,
                                   node,
                                   .client = sample.client,
                                   .state = sample.state,
                                   .end = sample.end,
                                   .stack = sample.stack};
    }
    ARRAY_EXTEND(map->sample_contexts, index);
    ARRAY_EACH (lane, map->lanes)
        sort_by_key(map->samples.items + lane->first_sample, lane->end_sample - lane->first_sample,
                    sizeof *map->samples.items);
}

/* They are placed in stages as samples are. */
static void add_device_calls(struct stack_builder *builder, struct device_calls *calls) {
    const struct capture *capture = builder->capture;
    ARRAY_EACH (command, capture->commands)
        ARRAY_PUSH(*calls,
                   (struct mapped_sample){command->called_ns, .lane = lane_index(capture, command->lane),
                                          node_for_device_call(builder, command->stack)});
    ARRAY_EACH (wait, capture->device_waits)
        ARRAY_PUSH(*calls, (struct mapped_sample){wait->called_ns, .lane = lane_index(capture, wait->lane),
                                                  node_for_device_call(builder, wait->stack)});
}

static void find_driver_threads(struct stage_map *map, const struct stack_facts *facts) {
    ARRAY_EACH (sample, map->samples) {
        struct mapped_lane *lane = &map->lanes.items[sample->lane];
        lane->is_drivers |= facts[sample->node].is_driver_thread &&
                            map->whole.nodes.items[sample->node].is_whole &&
                            !lane_is_first(&lane->lane->record);
    }
}

/* One that is timed by name is the same stage. */
static uint32_t library_stage(struct stage_map *map, uint32_t node) {
    const struct profile_function *function = &map->whole.functions.items[node_function(&map->whole, node)];
    AUTO_FREE char *in_python = python_stage_name(&map->whole, node_function(&map->whole, node));
    const char *name = in_python ? in_python
                       : function->kind == FUNCTION_KIND_NAMED
                           ? function->name
                           : map->whole.modules.items[function->module].name;
    uint32_t id = stage_map_find(map, SOURCE_FUNCTION, name);
    id = id ? id : stage_map_find(map, SOURCE_REGION, name);
    id = id ? id : stage_map_find(map, SOURCE_WANTED, name);
    return id ? id : stage_map_add(map, SOURCE_LIBRARY, name);
}

static uint32_t timed_context(const struct stage_map *map, const struct mapped_sample *sample) {
    const struct mapped_call *call = call_at(map, sample->lane, sample->seen_ns);
    return call ? call->context : 0;
}

static bool ends_in_region(const struct stage_map *map, uint32_t context) {
    return map->stages.items[map->contexts.items[context].stage].source == SOURCE_REGION;
}

/* A region may cover only a part of its function, or only some overloads. Then samples tell more. */
static void distrust_partial_regions(struct stage_map *map, const struct stack_facts *facts,
                                     const uint32_t *library_stages) {
    struct tally {
        double all, outside;
    };
    AUTO_FREE struct tally *tallies = NEW_ARRAY(struct tally, map->stages.count);
    ARRAY_EACH (sample, map->samples) {
        uint32_t stage = library_stages[sample->node];
        if (map->stages.items[stage].source != SOURCE_REGION || sample->state > STATE_KERNEL)
            continue;
        uint32_t timed = timed_context(map, sample);
        if (facts[sample->node].is_call_nameless && ends_in_region(map, timed))
            continue;
        tallies[stage].all++;
        tallies[stage].outside += !context_has(map, timed, stage);
    }
    for (size_t id = 1; id < map->stages.count; id++)
        if (tallies[id].outside > 3 + 0.05 * tallies[id].all)
            map->stages.items[id].source = SOURCE_LIBRARY;
    nest_calls(map);
}

/* What a thread other than the main one waits for in its own code is mostly work to do. */
static uint32_t phase_stage(struct stage_map *map, const struct mapped_sample *sample,
                            const struct stack_facts *facts) {
    const struct lane_record *lane = &map->lanes.items[sample->lane].lane->record;
    if (!lane_is_first(lane) && sample->state >= STATE_BLOCKED && sample->state != STATE_FILE &&
        sample->state != STATE_PAGING)
        return 0;
    if (facts->is_loading)
        return stage_map_add(map, SOURCE_PHASE, "[loading libraries]");
    const struct profile_function *function =
        &map->whole.functions.items[facts->phase ? facts->phase : facts->root];
    if (facts->phase) {
        bool is_taken = stage_map_find(map, SOURCE_MARKED, function->name) ||
                        stage_map_find(map, SOURCE_FUNCTION, function->name);
        AUTO_FREE char *rest = is_taken ? format_text("%s (the rest)", function->name) : NULL;
        return stage_map_add(map, SOURCE_PHASE, is_taken ? rest : function->name);
    }
    if (!facts->root || facts->user || lane_is_first(lane) || !map->whole.nodes.items[sample->node].is_whole)
        return 0;
    AUTO_FREE char *name = format_text("[threads of %s]", map->whole.modules.items[function->module].name);
    return stage_map_add(map, SOURCE_PHASE, name);
}

static bool are_named_alike(struct stage_map *map, uint32_t one, uint32_t other) {
    uint32_t known = map_id(&map->likenesses, key_pair(one, other));
    if (!known)
        map_put_id(&map->likenesses, key_pair(one, other),
                   known = 1 + name_likeness(map->stages.items[one].name, map->stages.items[other].name));
    return known - 1 >= SAME_WHEN_SHORT;
}

/* Marks come first, then what the stack shows, and then a region, which lies within a library call. */
static uint32_t own_context(struct stage_map *map, const struct mapped_sample *sample,
                            const struct stack_facts *facts, uint32_t library) {
    uint32_t timed = timed_context(map, sample);
    if (map->lanes.items[sample->lane].is_drivers && !timed)
        return 0;
    struct stage_context last = map->contexts.items[timed];
    bool is_in_region = ends_in_region(map, timed);
    /* The region has the name that the stack lacks. The first names there are of what it calls. */
    library = is_in_region && facts->is_call_nameless ? 0 : library;
    uint32_t context = context_append(map, is_in_region ? last.parent : timed, facts->wanted, TENURE_OWN);
    uint32_t innermost = map->contexts.items[context].stage;
    bool is_named_otherwise = context && library && map->stages.items[innermost].source != SOURCE_MARKED &&
                              are_named_alike(map, library, innermost);
    if (library != last.stage && !is_named_otherwise)
        context = context_extend(map, (struct stage_context){context, library});
    last.parent = context;
    context = is_in_region ? context_extend(map, last) : context;
    return context ? context
                   : context_extend(map, (struct stage_context){0, phase_stage(map, sample, facts)});
}

/* A context follows from the stack, the thread, its state and its timed stages, which mostly repeat. */
static void give_own_contexts(struct stage_map *map, const struct stack_facts *facts,
                              const uint32_t *library_stages) {
    struct precedent {
        const struct mapped_sample *sample;
        uint32_t timed;
    };
    AUTO_FREE struct precedent *precedents = NEW_ARRAY(struct precedent, map->whole.nodes.count);
    ARRAY_EACH (sample, map->samples) {
        struct precedent *last = &precedents[sample->node];
        uint32_t timed = timed_context(map, sample);
        bool is_alike = last->sample && last->timed == timed && last->sample->lane == sample->lane &&
                        last->sample->state == sample->state;
        sample->context = is_alike
                              ? last->sample->context
                              : own_context(map, sample, &facts[sample->node], library_stages[sample->node]);
        *last = (struct precedent){sample, timed};
    }
}

struct nesting {
    uint32_t stage, parent;
    double seconds;
};

static void find_parent_stages(struct stage_map *map) {
    AUTO_FREE double *context_s = NEW_ARRAY(double, map->contexts.count),
                     *stage_s = NEW_ARRAY(double, map->stages.count);
    ARRAY_EACH (sample, map->samples)
        context_s[sample->context] += sample->seconds;
    ARRAY_EACH (call, map->calls) /* counts only for stages that have no samples */
        context_s[call->context] += 1e-12;
    AUTO_MAP positions = {0};
    AUTO_FREE struct nesting *nestings = NEW_ARRAY(struct nesting, map->contexts.count);
    uint32_t count = 0;
    for (size_t id = map->contexts.count; --id;) {
        const struct stage_context *link = &map->contexts.items[id];
        uint32_t parent = map->contexts.items[link->parent].stage,
                 position = map_id(&positions, key_pair(link->stage, parent));
        if (!position)
            map_put_id(&positions, key_pair(link->stage, parent), position = ++count);
        nestings[position] =
            (struct nesting){link->stage, parent, nestings[position].seconds + context_s[id]};
        context_s[link->parent] += context_s[id];
        stage_s[link->stage] += context_s[id];
    }
    for (const struct nesting *nesting = nestings + 1; nesting <= nestings + count; nesting++)
        if (nesting->seconds > MOSTLY * stage_s[nesting->stage])
            map->stages.items[nesting->stage].parent = nesting->parent;
}

static void find_remainders(struct stage_map *map, const struct stack_facts *facts) {
    AUTO_FREE double *in_phase_s = NEW_ARRAY(double, map->whole.functions.count),
                     *elsewhere_s = NEW_ARRAY(double, map->whole.functions.count);
    ARRAY_EACH (sample, map->samples) {
        bool is_in_phase =
            map->stages.items[map->contexts.items[sample->context].stage].source == SOURCE_PHASE;
        (is_in_phase ? in_phase_s : elsewhere_s)[facts[sample->node].phase] += sample->seconds;
    }
    for (size_t id = 1; id < map->whole.functions.count; id++)
        if (in_phase_s[id] > 0 && elsewhere_s[id] > 0.05 * in_phase_s[id])
            map->stages.items[stage_map_find(map, SOURCE_PHASE, map->whole.functions.items[id].name)]
                .is_remainder = true;
}

static void place_samples(const struct capture *capture, const struct device_calls *device_calls,
                          struct stage_map *map) {
    AUTO_FREE struct stack_facts *facts = find_stack_facts(map);
    AUTO_FREE uint32_t *library_stages = NEW_ARRAY(uint32_t, map->whole.nodes.count);
    for (uint32_t node = 1; node < map->whole.nodes.count; node++)
        if (facts[node].library_call)
            library_stages[node] = facts[node].library_call == node
                                       ? library_stage(map, node)
                                       : library_stages[facts[node].library_call];
    distrust_partial_regions(map, facts, library_stages);
    if (capture->commands.count)
        find_driver_threads(map, facts);
    ARRAY_EACH (call, *device_calls)
        ARRAY_PUSH(map->device_contexts,
                   own_context(map, call, &facts[call->node], library_stages[call->node]));
    give_own_contexts(map, facts, library_stages);
    find_remainders(map, facts);
    charge_pool_work(map, facts);
    find_origins(capture, map);
    find_parent_stages(map);
    ARRAY_EACH (sample, map->samples)
        map->sample_contexts.items[sample->index] = sample->context;
    ARRAY_FREE(map->samples);
}

static bool selects_all_samples(struct profile_filter filter) {
    return !filter.thread && !filter.from_ns && filter.to_ns == NEVER;
}

void stage_map_build(const struct capture *capture, const struct lane_accounts *selected,
                     struct stage_map *map) {
    *map = (struct stage_map){.period_ns = capture->run.period_ns};
    ARRAY_PUSH(map->stages, (struct mapped_stage){"", SOURCE_PHASE});
    ARRAY_EXTEND(map->contexts, 1);
    struct lane_accounts whole = {0};
    const struct lane_accounts *accounts = selects_all_samples(selected->filter) ? selected : &whole;
    struct stack_builder builder;
    struct error never;
    if (accounts == &whole)
        lane_accounts_init(capture, WHOLE_RUN, &map->whole, &whole, &never);
    for (size_t i = 0; i < accounts->count; i++)
        ARRAY_PUSH(map->lanes, (struct mapped_lane){.lane = accounts->lanes[i].lane});
    stack_builder_init(capture, &map->whole, true, &builder);
    map_timed_calls(&builder, map);
    add_samples(&builder, accounts, map);
    struct device_calls device_calls = {0};
    add_device_calls(&builder, &device_calls);
    stack_builder_deinit(&builder);
    lane_accounts_deinit(&whole);
    group_calls(capture, map);
    nest_calls(map);
    place_samples(capture, &device_calls, map);
    ARRAY_FREE(device_calls);
}

void stage_map_deinit(struct stage_map *map) {
    profile_deinit(&map->whole);
    ARRAY_FREE(map->stages);
    ARRAY_FREE(map->contexts);
    ARRAY_FREE(map->calls);
    ARRAY_FREE(map->frames);
    ARRAY_FREE(map->lanes);
    ARRAY_FREE(map->sample_contexts);
    ARRAY_FREE(map->origins);
    ARRAY_FREE(map->device_contexts);
    map_deinit(&map->by_name);
    map_deinit(&map->likenesses);
    map_deinit(&map->by_capture_id);
    map_deinit(&map->interned_contexts);
}
