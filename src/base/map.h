/* A hash table from 64-bit keys to values that are not zero: ids or pointers. All zeroes is an empty map. */
#pragma once
#include "base/memory.h"

struct map_slot {
    uint64_t key;
    union {
        uintptr_t value; /* 0 in a free slot */
        void *pointer;
    };
};

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity; /* 0 or a power of two */
};

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

static inline uint64_t hash_text(const char *text) {
    return hash_bytes(0, text, strlen(text));
}

static inline uint64_t key_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

/* For ids, and much quicker than hash_bytes. The first is stirred as in SplitMix64. */
static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
    first = (first ^ first >> 30) * 0xbf58476d1ce4e5b9U;
    first = (first ^ first >> 27) * 0x94d049bb133111ebU;
    return (first ^ first >> 31) + second;
}

static inline size_t map_home(const struct map *map, uint64_t key) {
    uint64_t mixed = (key ^ key >> 29) * 0x9e3779b97f4a7c15U;
    return (size_t)(mixed >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it would go. The map has slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key) {
    size_t at = map_home(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

/* 0 if the key is absent. */
static inline uint32_t map_id(const struct map *map, uint64_t key) {
    return map->slots ? (uint32_t)map_probe(map, key)->value : 0;
}

static inline void *map_pointer(const struct map *map, uint64_t key) {
    return map->slots ? map_probe(map, key)->pointer : NULL;
}

void map_put_id(struct map *map, uint64_t key, uint32_t id);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
void map_remove(struct map *map, uint64_t key);
/* Steps through the pointers, starting with *position at 0; NULL at the end. */
void *map_next_pointer(const struct map *map, size_t *position);
/* Interns plain structs that have no padding. Returns the id (index + 1) of the item equal to `wanted`, or
 * else count + 1, and then the caller appends it. Arrays of different item sizes can share a map. */
uint32_t map_intern(struct map *map, const void *items, size_t count, const void *wanted, size_t item_size);
void map_deinit(struct map *map);
#define AUTO_MAP __attribute__((cleanup(map_deinit))) struct map

/* Keeps the slots. */
static inline void map_empty(struct map *map) {
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}
