/* Allocation that cannot return NULL, growable arrays, and cleanup by scope.
 *
 * Running out of memory calls a handler that does not return. The command line installs one that first
 * lets the profiled program finish. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#ifndef PRINTF_DIALECT
#define PRINTF_DIALECT printf
#endif
#define PRINTF_LIKE(format_at, values_at) __attribute__((format(PRINTF_DIALECT, format_at, values_at)))

void memory_on_exhaustion(void (*handler)(void));
/* For a library that has run out. */
__attribute__((noreturn)) void memory_is_exhausted(void);

__attribute__((returns_nonnull)) void *allocate_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) void *copy_bytes(const void *bytes, size_t size);
/* The copy ends with a NUL, which `length` does not count. */
__attribute__((returns_nonnull)) char *copy_text_part(const char *text, size_t length);
__attribute__((returns_nonnull)) char *copy_text(const char *text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1, 2) char *format_text(const char *format, ...);

#define NEW(type) ((type *)allocate_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)allocate_zeroed(count, sizeof(type)))

static inline void free_pointed_to(void *pointer) {
    free(*(void **)pointer);
}
#define AUTO_FREE __attribute__((cleanup(free_pointed_to)))

/* All zeroes is an empty array. Growing it moves the items. */
#define ARRAY(type)                                                                                          \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

__attribute__((returns_nonnull)) void *array_grow(void *items, size_t needed, size_t item_size,
                                                  size_t *capacity);

#define ARRAY_RESERVE(array, needed)                                                                         \
    do {                                                                                                     \
        if ((needed) > (array).capacity || !(array).items)                                                   \
            (array).items =                                                                                  \
                array_grow((array).items, needed, sizeof(__typeof__(*(array).items)), &(array).capacity);    \
    } while (0)

#define ARRAY_PUSH(array, ...)                                                                               \
    do {                                                                                                     \
        ARRAY_RESERVE(array, (array).count + 1);                                                             \
        (array).items[(array).count] = (__VA_ARGS__);                                                        \
        (array).count++;                                                                                     \
    } while (0)

/* Appends zeroed items until there are at least `wanted`. */
#define ARRAY_EXTEND(array, wanted)                                                                          \
    do {                                                                                                     \
        size_t wanted_ = (size_t)(wanted);                                                                   \
        ARRAY_RESERVE(array, wanted_);                                                                       \
        if (wanted_ > (array).count) {                                                                       \
            memset((array).items + (array).count, 0,                                                         \
                   (wanted_ - (array).count) * sizeof(__typeof__(*(array).items)));                          \
            (array).count = wanted_;                                                                         \
        }                                                                                                    \
    } while (0)

#define ARRAY_EACH(item, array)                                                                              \
    for (__typeof__(*(array).items) *item = (array).items; item && item < (array).items + (array).count;     \
         item++)

#define ARRAY_SORT(array, compare)                                                                           \
    do {                                                                                                     \
        if ((array).count > 1)                                                                               \
            qsort((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare);                \
    } while (0)

#define ARRAY_FREE(array)                                                                                    \
    do {                                                                                                     \
        free((array).items);                                                                                 \
        (array).items = NULL;                                                                                \
        (array).count = (array).capacity = 0;                                                                \
    } while (0)

/* How many of the items have a key of at most `key`. Each item starts with a uint64_t, its key, and the
 * items are in ascending order of it. */
static inline size_t count_at_most(const void *items, size_t count, size_t item_size, uint64_t key) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
#define ARRAY_COUNT_AT_MOST(array, key)                                                                      \
    count_at_most((array).items, (array).count, sizeof *(array).items, key)

/* Sorts items of that kind. */
int compare_leading_keys(const void *left, const void *right);
