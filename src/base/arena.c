#include "base/arena.h"

void *arena_allocate(struct arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next) {
        /* Blocks start small, since a recording may hold thousands of arenas. */
        size_t usual = (size_t)1024 << LESSER(arena->blocks.count, 6);
        arena->left = GREATER(size, usual);
        arena->next = allocate_zeroed(arena->left, 1);
        ARRAY_PUSH(arena->blocks, arena->next);
    }
    void *allocated = arena->next;
    arena->next += size;
    arena->left -= size;
    return allocated;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    void *copy = arena_allocate(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(struct arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text) + 1);
}

void arena_deinit(struct arena *arena) {
    ARRAY_EACH (block, arena->blocks)
        free(*block);
    ARRAY_FREE(arena->blocks);
    *arena = (struct arena){0};
}
