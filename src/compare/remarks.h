/* Sentences for the reader, each with a kind for scripts. */
#pragma once
#include "compare/series.h"

struct remark {
    const char *kind;
    char *message;
};

struct remarks {
    struct remark *items;
    size_t count, capacity;
};

PRINTF_LIKE(3, 4) void add_remark(struct remarks *remarks, const char *kind, const char *format, ...);
/* Passes on what most of a series' runs warned of, if it bears on times and no such remark is there yet. */
void add_run_warnings(struct remarks *remarks, const struct series *series, const char *whose);
void remarks_deinit(struct remarks *remarks);
