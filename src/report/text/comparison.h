#pragma once
#include "compare/comparison.h"
#include "report/text/screen.h"

/* `limit` is as for show_rows. */
void print_comparison(const struct comparison *comparison, struct gate gate, size_t limit,
                      struct screen *screen);
void print_remarks(const struct remarks *remarks, enum style style, const char *lead, struct screen *screen);
