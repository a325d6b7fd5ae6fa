/* Interned text: equal strings get one id. Id 0 is "". All zeroes is an empty table. */
#pragma once
#include "base/arena.h"
#include "base/map.h"

struct strings {
    ARRAY(const char *) texts; /* id 1 is the first */
    struct map by_hash;
    struct arena storage;
};

/* NULL counts as "". */
uint32_t strings_intern(struct strings *strings, const char *text);
/* Valid as long as the table. */
const char *strings_text(const struct strings *strings, uint32_t id);
void strings_deinit(struct strings *strings);
