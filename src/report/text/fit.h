/* Makes text fit a number of terminal columns. Results are printable, and for the caller to free. */
#pragma once
#include <stddef.h>

enum fit {
    FIT_NEVER, /* for figures */
    FIT_CUT_END,
    FIT_CUT_START,
    FIT_NAME, /* drops template arguments, then namespaces, then the middle */
};

char *printable(const char *text);
/* Of printable text. */
size_t text_width(const char *text);
char *fitted(const char *text, enum fit fit, size_t width);
