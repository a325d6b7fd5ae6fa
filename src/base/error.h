/* An error is a sentence for the user: what failed, why, and the remedy. */
#pragma once
#include "base/memory.h"

struct error {
    char message[1024];
};

PRINTF_LIKE(2, 3) void error_format(struct error *error, const char *format, ...);

/* Fills in the error and is false, so that a function can end with `return FAIL(error, ...)`. */
#define FAIL(...) (error_format(__VA_ARGS__), false)
