/* A growing run of bytes: the writing twin of the cursor. All zeroes is an empty buffer. */
#pragma once
#include "base/cursor.h"

#include <stdarg.h>

struct buffer {
    uint8_t *items;
    size_t count, capacity;
};

void buffer_deinit(struct buffer *buffer);
#define AUTO_BUFFER __attribute__((cleanup(buffer_deinit))) struct buffer

static inline struct span buffer_span(const struct buffer *buffer) {
    return (struct span){buffer->items, buffer->count};
}

void buffer_bytes(struct buffer *buffer, const void *bytes, size_t size);
void buffer_byte(struct buffer *buffer, uint8_t byte);
void buffer_u32(struct buffer *buffer, uint32_t value);
void buffer_uleb(struct buffer *buffer, uint64_t value);
void buffer_sleb(struct buffer *buffer, int64_t value);
void buffer_counted(struct buffer *buffer, struct span span);
/* With its NUL, as cursor_text reads it. NULL counts as "". */
void buffer_terminated(struct buffer *buffer, const char *text);

/* These build text, and add no NUL. */
void buffer_append(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_format(struct buffer *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void buffer_format_list(struct buffer *buffer, const char *format, va_list values);

/* The contents as text, valid until the buffer changes. */
char *buffer_text(struct buffer *buffer);
/* The same, for the caller to free. The buffer is left empty. */
char *buffer_release_text(struct buffer *buffer);
