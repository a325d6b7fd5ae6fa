#include "profile/stages/origins.h"

#include "profile/python.h"

struct sighting {
    uint64_t to_ns, from_ns;
    struct origin origin;
};

struct sightings {
    struct sighting *items;
    size_t count, capacity;
};

static uint64_t key_of(const struct stage_map *map, const struct mapped_sample *sample, uint32_t context) {
    return key_pair((uint32_t)map->lanes.items[sample->lane].lane->record.pid, context);
}

static struct origin nearest(const struct sightings *seen, uint64_t time_ns) {
    size_t after = ARRAY_COUNT_AT_MOST(*seen, time_ns);
    bool takes_later = !after || (after < seen->count &&
                                  seen->items[after].from_ns + seen->items[after - 1].to_ns < 2 * time_ns);
    return seen->items[after - !takes_later].origin;
}

void find_origins(const struct capture *capture, struct stage_map *map) {
    AUTO_MAP by_context = {0};
    ARRAY_EACH (sample, map->samples) {
        if (!map->whole.nodes.items[sample->node].is_under_python || sample->borrowed)
            continue;
        uint64_t span_ns = sample->state >= STATE_BLOCKED ? (uint64_t)LESSER(1e9 * sample->seconds, 1e18) : 0;
        struct sighting sighting = {sample->seen_ns,
                                    sample->seen_ns - LESSER(span_ns, sample->seen_ns),
                                    {sample->stack, sample->end}};
        uint64_t key = key_of(map, sample, sample->context);
        if (!map_pointer(&by_context, key))
            map_put_pointer(&by_context, key, NEW(struct sightings));
        struct sightings *seen = map_pointer(&by_context, key);
        ARRAY_PUSH(*seen, sighting);
    }
    struct sightings *seen;
    for (size_t position = 0; (seen = map_next_pointer(&by_context, &position));)
        ARRAY_SORT(*seen, compare_leading_keys);
    ARRAY_EACH (sample, map->samples) {
        seen = sample->borrowed ? map_pointer(&by_context, key_of(map, sample, sample->borrowed)) : NULL;
        if (!seen || map->whole.nodes.items[sample->node].is_under_python || sample->end != END_THREAD_ENTRY)
            continue;
        struct origin origin = nearest(seen, sample->seen_ns);
        origin.stack = python_part_of_stack(capture, origin.stack);
        ARRAY_EXTEND(map->origins, sample->index + (size_t)1);
        map->origins.items[sample->index] = origin;
    }
    for (size_t position = 0; (seen = map_next_pointer(&by_context, &position)); free(seen))
        ARRAY_FREE(*seen);
}
