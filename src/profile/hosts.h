/* Finds, for code whose own name says little, the function that says more. */
#pragma once
#include "profile/profile.h"

/* Needs the totals. */
void find_hosts(struct profile *profile);

/* The nearest line of a stack that is not the kernel's or the C or C++ library's, and has a name if any has.
 */
uint32_t asking_line(const struct profile *profile, uint32_t node);

/* What runs before main or a thread's own function, and so says nothing about the program. */
bool is_startup_function(const struct profile *profile, uint32_t function);
/* Of Go or Rust, whose libraries are linked in with their lines. */
bool is_standard_library_source(const char *file);
