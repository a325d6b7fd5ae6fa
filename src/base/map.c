#include "base/map.h"

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    /* FNV-1a. The seed is spread out first, or a small one could cancel the first byte. */
    seed *= 0x9e3779b97f4a7c15U;
    uint64_t hash = seed ^ seed >> 32 ^ 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

static void grow(struct map *map) {
    struct map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.slots = NEW_ARRAY(struct map_slot, grown.capacity);
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].value)
            *map_probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
}

static struct map_slot *claim(struct map *map, uint64_t key) {
    if (!map->slots || 3 * (map->count + 1) > 2 * map->capacity)
        grow(map);
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->value;
    slot->key = key;
    return slot;
}

void map_put_id(struct map *map, uint64_t key, uint32_t id) {
    claim(map, key)->value = id;
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer) {
    claim(map, key)->pointer = pointer;
}

void map_remove(struct map *map, uint64_t key) {
    if (!map_pointer(map, key))
        return;
    /* Later entries move back into the hole, so that no probe ends there too early. */
    size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (struct map_slot){0};
    map->count--;
}

void *map_next_pointer(const struct map *map, size_t *position) {
    while (*position < map->capacity) {
        void *pointer = map->slots[(*position)++].pointer;
        if (pointer)
            return pointer;
    }
    return NULL;
}

uint32_t map_intern(struct map *map, const void *items, size_t count, const void *wanted, size_t item_size) {
    uint64_t key = hash_bytes(item_size, wanted, item_size);
    for (uint32_t id; (id = map_id(map, key)); key++)
        if (id <= count && !memcmp((const char *)items + (id - 1) * item_size, wanted, item_size))
            return id;
    map_put_id(map, key, (uint32_t)count + 1);
    return (uint32_t)count + 1;
}

void map_deinit(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
