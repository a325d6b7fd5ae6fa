#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

static void (*exhaustion_handler)(void);

void memory_on_exhaustion(void (*handler)(void)) {
    exhaustion_handler = handler;
}

void memory_is_exhausted(void) {
    if (exhaustion_handler)
        exhaustion_handler();
    abort();
}

static void *checked(void *allocated) {
    if (!allocated)
        memory_is_exhausted();
    return allocated;
}

void *allocate_zeroed(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *reallocate(void *old, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return checked(NULL);
    return checked(realloc(old, bytes ? bytes : 1));
}

void *copy_bytes(const void *bytes, size_t size) {
    void *copy = reallocate(NULL, size, 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *copy_text_part(const char *text, size_t length) {
    char *copy = allocate_zeroed(length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *copy_text(const char *text) {
    return copy_text_part(text, strlen(text));
}

char *format_text(const char *format, ...) {
    char *text;
    va_list values;
    va_start(values, format);
    int length = vasprintf(&text, format, values);
    va_end(values);
    return checked(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t needed, size_t item_size, size_t *capacity) {
    size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = GREATER(needed, grown);
    return reallocate(items, *capacity, item_size);
}

int compare_leading_keys(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}
