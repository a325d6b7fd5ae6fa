/* Stores a captured frame's images as runs, each only once. */
#include "agent/gles/inspection.h"

#include <stdlib.h>

enum { KNOWN_TARGETS = 8, KNOWN_TEXTURES = 4096, SHORTEST_REPEAT = 3 };

static struct known_target {
    uint64_t key;
    uint32_t image;
    struct picture picture;
} targets[KNOWN_TARGETS];

static struct {
    uint64_t hash;
    uint32_t image;
} textures[KNOWN_TEXTURES];

static uint32_t image_count, targets_met;

static uint8_t *put_run(uint8_t *at, enum gl_run kind, size_t count, const uint32_t *pixels) {
    size_t head = count << 2 | kind,
           size = sizeof *pixels * (kind == GL_RUN_LITERAL ? count : (size_t)(kind == GL_RUN_REPEATED));
    for (; head > 127; head >>= 7)
        *at++ = (uint8_t)(head | 128);
    *at++ = (uint8_t)head;
    return mempcpy(at, pixels, size);
}

struct comparison {
    const uint32_t *pixels, *before; /* the latter may be NULL */
    size_t count;
};

static bool is_changed(struct comparison images, size_t at) {
    return at < images.count && (!images.before || images.pixels[at] != images.before[at]);
}

static size_t repeats_from(struct comparison images, size_t at, size_t most) {
    size_t count = 1;
    while (count < most && is_changed(images, at + count) && images.pixels[at + count] == images.pixels[at])
        count++;
    return count;
}

/* A pixel that has not changed is never written, so a reader can tell which have. Returns the end. */
static uint8_t *encode(struct comparison images, uint8_t *out, uint64_t *changed) {
    for (size_t at = 0, count; at < images.count; at += count) {
        enum gl_run kind = !is_changed(images, at)                                        ? GL_RUN_UNCHANGED
                           : repeats_from(images, at, SHORTEST_REPEAT) == SHORTEST_REPEAT ? GL_RUN_REPEATED
                                                                                          : GL_RUN_LITERAL;
        count = kind == GL_RUN_REPEATED ? repeats_from(images, at, SIZE_MAX) : 1;
        while (kind == GL_RUN_UNCHANGED && at + count < images.count && !is_changed(images, at + count))
            count++;
        while (kind == GL_RUN_LITERAL && is_changed(images, at + count) &&
               repeats_from(images, at + count, SHORTEST_REPEAT) < SHORTEST_REPEAT)
            count++;
        out = put_run(out, kind, count, images.pixels + at);
        *changed += kind == GL_RUN_UNCHANGED ? 0 : count;
    }
    return out;
}

static size_t size_of(const struct picture *picture) {
    return (size_t)picture->width * (size_t)picture->height;
}

static uint32_t store(const struct gl_call *call, const struct picture *picture,
                      const struct known_target *before, uint64_t *changed) {
    uint8_t *runs = malloc(5 * size_of(picture) + 16);
    if (!runs)
        return 0;
    uint8_t *end =
        encode((struct comparison){picture->pixels, before ? before->picture.pixels : NULL, size_of(picture)},
               runs, changed);
    if (*changed || !before)
        capture_item(call, (struct item){GL_ITEM_IMAGE,
                                         .values = {++image_count, before ? before->image : 0,
                                                    (uint64_t)picture->width, (uint64_t)picture->height},
                                         runs, (size_t)(end - runs)});
    free(runs);
    return *changed || !before ? image_count : before->image;
}

uint32_t store_texture(const struct gl_call *call, struct picture picture) {
    if (!picture.pixels)
        return 0;
    uint64_t hash =
                 hash_of((uint64_t)picture.width, picture.pixels, size_of(&picture) * sizeof *picture.pixels),
             changed = 0;
    size_t index = hash % KNOWN_TEXTURES;
    if (textures[index].hash != hash || !textures[index].image) {
        textures[index].hash = hash;
        textures[index].image = store(call, &picture, NULL, &changed);
    }
    free(picture.pixels);
    return textures[index].image;
}

uint32_t store_target(const struct gl_call *call, uint64_t key, struct picture picture,
                      uint64_t *changed_pixels) {
    if (!picture.pixels)
        return 0;
    struct known_target *target = targets;
    while (target < targets + KNOWN_TARGETS &&
           !(target->image && target->key == key && target->picture.width == picture.width &&
             target->picture.height == picture.height))
        target++;
    bool is_known = target < targets + KNOWN_TARGETS;
    target = is_known ? target : &targets[targets_met++ % KNOWN_TARGETS];
    uint32_t image = store(call, &picture, is_known ? target : NULL, changed_pixels);
    free(target->picture.pixels);
    *target = (struct known_target){key, image, picture};
    return image;
}

void forget_images(void) {
    for (size_t i = 0; i < KNOWN_TARGETS; i++)
        free(targets[i].picture.pixels);
    memset(targets, 0, sizeof targets);
    memset(textures, 0, sizeof textures);
    image_count = 0;
}
