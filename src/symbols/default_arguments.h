/* Spots the default arguments of the standard containers in a C++ name, while it is being written out. */
#pragma once
#include "base/memory.h"

/* The innermost '<' that is still open after `length` bytes of the name, or NULL. */
const char *unclosed_bracket(const char *name, size_t length);
/* For a name that ends with '>': the length of the default argument that it ends with, comma and all; or 0.
 */
size_t default_argument_length(const char *name, size_t length);
