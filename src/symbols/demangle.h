/* From a linker's symbol to the name that its author would use. */
#pragma once
#include "base/memory.h"

#define MAX_NAME_LENGTH 2000

/* Demangled and shortened, without parameters, return type or the suffix of a compiler's clone. */
char *readable_name(const char *symbol);
/* Only the shortening, for a C++ name that is already spelled out. */
char *shortened_name(const char *name);
/* The same for one as MSVC spells it. */
char *shortened_msvc_name(const char *name);
bool is_mangled(const char *symbol);
/* True for the variants of one constructor and the clones of one function, but not for overloads. */
bool is_same_function(const char *symbol, const char *other);
/* For code that may be either function. */
char *either_name(const char *one, const char *other, bool has_more);
