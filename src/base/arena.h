/* Many small allocations that are freed together. All zeroes is an empty arena. */
#pragma once
#include "base/memory.h"

struct arena {
    ARRAY(void *) blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
__attribute__((returns_nonnull)) void *arena_allocate(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *arena_text(struct arena *arena, const char *text);
void arena_deinit(struct arena *arena);
