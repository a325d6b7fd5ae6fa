#include "agent/device/watch.h"

#include <stdlib.h>

struct numbered {
    struct entry entry;
    uint32_t number;
};

static struct entry *buckets[1 << 15];

static struct entry **bucket_of(uint64_t key) {
    return &buckets[mix_word(0, key) % (sizeof buckets / sizeof(struct entry *))];
}

void table_add(struct entry *entry, enum entry_kind kind, uint64_t key) {
    *entry = (struct entry){key, kind, *bucket_of(key)};
    *bucket_of(key) = entry;
}

void table_remove(struct entry *entry) {
    struct entry **link = bucket_of(entry->key);
    while (*link && *link != entry)
        link = &(*link)->next;
    if (*link)
        *link = entry->next;
}

static struct entry *search(struct entry *entry, enum entry_kind kind, uint64_t key) {
    while (entry && (entry->key != key || entry->kind != kind))
        entry = entry->next;
    return entry;
}

void *table_find(enum entry_kind kind, uint64_t key) {
    return search(*bucket_of(key), kind, key);
}

void *table_find_earlier(const struct entry *entry) {
    return search(entry->next, entry->kind, entry->key);
}

uint32_t table_number(enum entry_kind kind, uint64_t key) {
    const struct numbered *known = table_find(kind, key);
    return known ? known->number : 0;
}

void table_set_number(enum entry_kind kind, uint64_t key, uint32_t number) {
    struct numbered *known = table_find(kind, key);
    if (!known && (known = malloc(sizeof *known)))
        table_add(&known->entry, kind, key);
    if (known)
        known->number = number;
}
