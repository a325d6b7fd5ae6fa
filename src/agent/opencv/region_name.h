#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Turns a __PRETTY_FUNCTION__ into the name that reports use. False if it is no plain function's: a label, a
 * template or a lambda. */
bool region_name(const char *signature, char *name, size_t room);
