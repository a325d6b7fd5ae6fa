/* The rows of a comparison, as text: the same in a terminal, in Markdown and on the page. */
#pragma once
#include "compare/comparison.h"

struct shown_row {
    char *name;
    bool is_heading, is_programs_word; /* a heading has only a name */
    struct figure before, after, ratio, interval;
    enum change change;
    char *verdict;
    struct ratio numbers;
};

struct shown_rows {
    struct shown_row *items;
    size_t count, capacity;
    size_t left_out;
};

/* `limit` is for stages and for functions; 0 chooses the few that matter. */
struct shown_rows show_rows(const struct comparison *comparison, size_t limit);
void shown_rows_deinit(struct shown_rows *rows);

/* What a side was, for the caller to free. */
char *side_words(const struct series *series);
/* NULL if there is no gate. */
char *gate_words(const struct comparison *comparison, struct gate gate);
