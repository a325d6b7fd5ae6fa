#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...) {
    /* The values may include the earlier message, which is how an error gathers context. */
    struct error formatted;
    va_list values;
    va_start(values, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, values);
    va_end(values);
    *error = formatted;
}
