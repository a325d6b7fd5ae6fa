/* Columns that share the screen's width. The widest give way first, and optional ones go before the others
 * become unreadable. */
#pragma once
#include "report/text/fit.h"
#include "report/text/screen.h"

enum { MAX_COLUMNS = 16 };

struct column {
    const char *title;
    enum fit fit;
    bool is_right_aligned, is_optional;
    bool is_joined; /* one space from the column before, not two */
};

struct cell {
    char *lead; /* gives way only when the text has little room left */
    char *text;
    enum style style;
};

struct table {
    struct column columns[MAX_COLUMNS]; /* up to the first with no title */
    ARRAY(struct cell) cells;           /* row by row */
};

void table_deinit(struct table *table);
#define AUTO_TABLE __attribute__((cleanup(table_deinit))) struct table

PRINTF_LIKE(3, 4) void table_add(struct table *table, enum style style, const char *format, ...);
void table_add_led(struct table *table, enum style style, const char *lead, const char *text);
void table_print(const struct table *table, struct screen *screen);
