/* Finds, for code whose own name says little, the function that says more. */
#pragma once
#include "profile/profile.h"

/* Needs the totals. */
void find_hosts(struct profile *profile);

/* What runs before main or a thread's own function, and so says nothing about the program. */
bool is_startup_function(const struct profile *profile, uint32_t function);
