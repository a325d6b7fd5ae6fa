/* The parts of the text report. Each prints a title and at most `rows` more lines. */
#pragma once
#include "profile/profile.h"
#include "report/text/screen.h"

struct section_limits {
    size_t rows;
    double least_share;     /* smaller rows are left out */
    bool says_what_is_left; /* in a last row */
};

void print_header(const struct profile *profile, const char *selection, struct screen *screen);
void print_functions(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_lines(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_modules(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_modules_line(const struct profile *profile, struct screen *screen);
void print_threads(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_call_tree(const struct profile *profile, struct section_limits limits, struct screen *screen);
void print_brief_call_tree(const struct profile *profile, struct section_limits limits,
                           struct screen *screen);
/* Its callers, and then what it calls. */
void print_callers(const struct profile *profile, uint32_t id, struct section_limits limits,
                   struct screen *screen);
