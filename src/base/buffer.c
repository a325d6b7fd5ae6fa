#include "base/buffer.h"

#include <stdio.h>

void buffer_deinit(struct buffer *buffer) {
    ARRAY_FREE(*buffer);
}

void buffer_bytes(struct buffer *buffer, const void *bytes, size_t size) {
    if (!size)
        return;
    ARRAY_RESERVE(*buffer, buffer->count + size);
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

void buffer_byte(struct buffer *buffer, uint8_t byte) {
    ARRAY_PUSH(*buffer, byte);
}

void buffer_u32(struct buffer *buffer, uint32_t value) {
    buffer_bytes(buffer, &value, sizeof value);
}

void buffer_uleb(struct buffer *buffer, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_byte(buffer, (uint8_t)(value | 0x80));
    buffer_byte(buffer, (uint8_t)value);
}

void buffer_sleb(struct buffer *buffer, int64_t value) {
    for (; value >= 0x40 || value < -0x40; value >>= 7)
        buffer_byte(buffer, (uint8_t)(value | 0x80));
    buffer_byte(buffer, value & 0x7f);
}

void buffer_counted(struct buffer *buffer, struct span span) {
    buffer_uleb(buffer, span.size);
    buffer_bytes(buffer, span.bytes, span.size);
}

void buffer_terminated(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text ? text : "");
    buffer_byte(buffer, 0);
}

void buffer_append(struct buffer *buffer, const char *text) {
    buffer_bytes(buffer, text, strlen(text));
}

void buffer_format_list(struct buffer *buffer, const char *format, va_list values) {
    va_list measured;
    va_copy(measured, values);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length <= 0)
        return;
    ARRAY_RESERVE(*buffer, buffer->count + (size_t)length + 1);
    vsnprintf((char *)buffer->items + buffer->count, (size_t)length + 1, format, values);
    buffer->count += (size_t)length;
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
    va_list values;
    va_start(values, format);
    buffer_format_list(buffer, format, values);
    va_end(values);
}

char *buffer_text(struct buffer *buffer) {
    buffer_byte(buffer, 0);
    buffer->count--;
    return (char *)buffer->items;
}

char *buffer_release_text(struct buffer *buffer) {
    char *text = buffer_text(buffer);
    *buffer = (struct buffer){0};
    return text;
}
