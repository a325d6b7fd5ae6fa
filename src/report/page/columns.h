/* What is too much for JSON, as columns of whole numbers. web/unpack.js reads them.
 *
 * A column is its name with a NUL, its kind, its count, and then each value in LEB128. Among amounts, a
 * difference of minus zero means that the value itself follows. That keeps the rounding of a huge one from
 * spoiling the rest. */
#pragma once
#include "base/buffer.h"

enum column_kind {
    COLUMN_IDS,     /* of 32 bits, as they are */
    COLUMN_AMOUNTS, /* each as its difference from the one before, doubled, with the sign in the lowest bit */
    COLUMN_BYTES,   /* as they are, and not in LEB128 */
};

struct page_column {
    const char *name;
    enum column_kind kind;
    struct buffer values;
    uint64_t count, last;
};

void column_add(struct page_column *column, uint64_t value);
/* As nanoseconds. */
void column_add_seconds(struct page_column *column, double seconds);
/* Appends the columns to `all`, and frees them. */
void columns_finish(struct page_column *columns, size_t count, struct buffer *all);
void columns_add_bytes(const char *name, struct span bytes, struct buffer *all);
