/* The stage map's tables. */
#include "profile/stages/stage_map.h"

enum { LONGEST_CHAIN = 160 };

static uint64_t name_key(struct stage_map *map, enum stage_source source, const char *name) {
    return key_pair(source, strings_intern(&map->whole.strings, name));
}

uint32_t stage_map_find(struct stage_map *map, enum stage_source source, const char *name) {
    return map_id(&map->by_name, name_key(map, source, name));
}

uint32_t stage_map_add(struct stage_map *map, enum stage_source source, const char *name) {
    uint32_t id = stage_map_find(map, source, name);
    if (!id) {
        map_put_id(&map->by_name, name_key(map, source, name), id = (uint32_t)map->stages.count);
        ARRAY_PUSH(map->stages, (struct mapped_stage){profile_text(&map->whole, name), source});
    }
    return id;
}

bool context_has(const struct stage_map *map, uint32_t context, uint32_t stage) {
    EACH_LINK (link, map, context)
        if (link->stage == stage)
            return true;
    return false;
}

uint32_t context_extend(struct stage_map *map, struct stage_context link) {
    size_t length = 0;
    EACH_LINK (earlier, map, link.parent)
        if (earlier->stage == link.stage || ++length == LONGEST_CHAIN)
            return link.parent;
    if (!link.stage)
        return link.parent;
    uint32_t id = map_intern(&map->interned_contexts, map->contexts.items + 1, map->contexts.count - 1, &link,
                             sizeof link);
    if (id == map->contexts.count)
        ARRAY_PUSH(map->contexts, link);
    return id;
}

uint32_t context_append(struct stage_map *map, uint32_t context, uint32_t more, unsigned tenure) {
    struct stage_context links[LONGEST_CHAIN];
    size_t count = 0;
    EACH_LINK (link, map, more)
        links[count++] = *link;
    while (count--)
        context = context_extend(
            map, (struct stage_context){context, links[count].stage, links[count].group, (uint16_t)tenure});
    return context;
}

const struct mapped_call *call_at(const struct stage_map *map, uint32_t lane, uint64_t time_ns) {
    size_t first = map->lanes.items[lane].first_call, count = map->lanes.items[lane].end_call - first;
    size_t before =
        count ? count_at_most(map->calls.items + first, count, sizeof *map->calls.items, time_ns) : 0;
    size_t position = before ? first + before : 0;
    while (position && map->calls.items[position - 1].end_ns < time_ns)
        position = map->calls.items[position - 1].parent;
    return position ? &map->calls.items[position - 1] : NULL;
}
