/* The one way to read bytes that come from outside: captures, ELF files, unwind tables, kernel records.
 *
 * A read past the end gives zero and sets `failed`, which stays set, so a parser checks once after a group
 * of reads. Fixed-size numbers are little-endian unless the cursor says otherwise. */
#pragma once
#include "base/memory.h"

struct span {
    const uint8_t *bytes;
    size_t size;
};

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed, is_big_endian;
};

/* Empty unless the part lies wholly inside. */
static inline struct span span_part(struct span whole, uint64_t offset, uint64_t size) {
    if (!whole.bytes || offset > whole.size || size > whole.size - offset)
        return (struct span){0};
    return (struct span){whole.bytes + offset, (size_t)size};
}

static inline struct span span_from(struct span whole, uint64_t offset) {
    return span_part(whole, offset, whole.size - LESSER(offset, whole.size));
}

static inline bool span_equal(struct span a, struct span b) {
    return a.size == b.size && (!a.size || !memcmp(a.bytes, b.bytes, a.size));
}

static inline struct cursor cursor_over(struct span span) {
    return (struct cursor){span.bytes, span.size, false};
}

static inline struct cursor cursor_at(struct span span, uint64_t offset) {
    return cursor_over(span_from(span, offset));
}

static inline struct cursor cursor_in_order(struct span span, bool is_big_endian) {
    return (struct cursor){span.bytes, span.size, false, is_big_endian};
}

static inline void cursor_fail(struct cursor *cursor) {
    cursor->failed = true;
    cursor->left = 0;
}

static inline struct span cursor_take(struct cursor *cursor, uint64_t size) {
    if (size > cursor->left) {
        cursor_fail(cursor);
        return (struct span){0};
    }
    struct span taken = {cursor->at, (size_t)size};
    if (size)
        cursor->at += size;
    cursor->left -= (size_t)size;
    return taken;
}

static inline struct span cursor_rest(struct cursor *cursor) {
    return cursor_take(cursor, cursor->left);
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "whyslow runs on little-endian hosts");

/* `size` is at most 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    struct span taken = cursor_take(cursor, size);
    if (taken.size)
        memcpy(&value, taken.bytes, size);
    return cursor->is_big_endian ? __builtin_bswap64(value) >> ((64 - 8 * size) & 63) : value;
}

/* Little-endian; 0 unless it lies wholly inside. */
static inline uint64_t span_number(struct span span, uint64_t offset, size_t size) {
    struct cursor cursor = cursor_at(span, offset);
    return cursor_unsigned(&cursor, size);
}

/* `size` is 1 to 8. */
static inline int64_t cursor_signed(struct cursor *cursor, size_t size) {
    unsigned spare_bits = (64 - 8 * (unsigned)size) & 63;
    return (int64_t)(cursor_unsigned(cursor, size) << spare_bits) >> spare_bits;
}

static inline uint8_t cursor_u8(struct cursor *cursor) {
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor) {
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor) {
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor) {
    return cursor_unsigned(cursor, 8);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return value;
    }
    cursor_fail(cursor);
    return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor) {
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor) {
    return (int64_t)cursor_leb128(cursor, true);
}

static inline uint32_t cursor_uleb32(struct cursor *cursor) {
    uint64_t value = cursor_uleb(cursor);
    if (value <= UINT32_MAX)
        return (uint32_t)value;
    cursor_fail(cursor);
    return 0;
}

/* A length, then that many bytes. */
static inline struct span cursor_counted(struct cursor *cursor) {
    return cursor_take(cursor, cursor_uleb(cursor));
}

/* Text that ends with a NUL; "" if it does not. */
static inline const char *cursor_text(struct cursor *cursor) {
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    const char *text = (const char *)cursor->at;
    cursor_take(cursor, (size_t)(end - cursor->at) + 1);
    return text;
}
