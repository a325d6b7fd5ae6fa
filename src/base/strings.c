#include "base/strings.h"

uint32_t strings_intern(struct strings *strings, const char *text) {
    if (!text || !*text)
        return 0;
    uint64_t key = hash_text(text);
    for (uint32_t id; (id = map_id(&strings->by_hash, key)); key++)
        if (!strcmp(strings_text(strings, id), text))
            return id;
    ARRAY_PUSH(strings->texts, arena_text(&strings->storage, text));
    map_put_id(&strings->by_hash, key, (uint32_t)strings->texts.count);
    return (uint32_t)strings->texts.count;
}

const char *strings_text(const struct strings *strings, uint32_t id) {
    return id && id <= strings->texts.count ? strings->texts.items[id - 1] : "";
}

void strings_deinit(struct strings *strings) {
    ARRAY_FREE(strings->texts);
    map_deinit(&strings->by_hash);
    arena_deinit(&strings->storage);
}
