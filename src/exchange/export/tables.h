/* The profile as rows and columns: the one schema of the CSV and SQLite exports, which docs/exchange.md
 * lists. */
#pragma once
#include "profile/profile.h"

struct cell {
    enum { CELL_NULL, CELL_INTEGER, CELL_REAL, CELL_TEXT } type;
    union {
        int64_t integer;
        double real; /* finite */
        const char *text;
    };
};

struct row_sink {
    void (*put_row)(struct row_sink *sink, const struct cell *cells, size_t count);
};

struct data_table {
    const char *name;
    const char *columns; /* as in CREATE TABLE, with ", " only between columns */
    void (*put_rows)(const struct profile *profile, struct row_sink *sink);
};

/* Ends with one that has no name. The first is the usual one. */
extern const struct data_table data_tables[];

/* NULL, with those that there are, if there is no such table. */
const struct data_table *data_table_named(const char *name, struct error *error);
