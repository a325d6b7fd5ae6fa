#include "report/page/columns.h"

/* Twice this is still exact in JavaScript. It is 52 days of nanoseconds, or 4.5e12 counts of an import. */
#define LARGEST_EXACT (((uint64_t)1 << 52) - 1)
enum { FRESH_START = 1 };

void column_add(struct page_column *column, uint64_t value) {
    if (column->kind == COLUMN_IDS) {
        buffer_uleb(&column->values, value);
    } else if (GREATER(value, column->last) > LARGEST_EXACT) {
        buffer_uleb(&column->values, FRESH_START);
        buffer_uleb(&column->values, value);
    } else {
        buffer_uleb(&column->values,
                    value >= column->last ? 2 * (value - column->last) : 2 * (column->last - value) + 1);
    }
    column->last = value;
    column->count++;
}

void column_add_seconds(struct page_column *column, double seconds) {
    column_add(column, seconds > 0 ? (uint64_t)LESSER(seconds * 1e9 + 0.5, 0x1p63) : 0);
}

void columns_finish(struct page_column *columns, size_t count, struct buffer *all) {
    for (struct page_column *column = columns; column < columns + count; column++) {
        buffer_terminated(all, column->name);
        buffer_byte(all, (uint8_t)column->kind);
        buffer_uleb(all, column->count);
        buffer_bytes(all, column->values.items, column->values.count);
        buffer_deinit(&column->values);
    }
}

void columns_add_bytes(const char *name, struct span bytes, struct buffer *all) {
    buffer_terminated(all, name);
    buffer_byte(all, COLUMN_BYTES);
    buffer_counted(all, bytes);
}
