/* From the self time of each node to every other time in a profile. */
#pragma once
#include "profile/profile.h"

void add_up_totals(struct profile *profile);
/* Needs the totals. */
void find_hosts(struct profile *profile);

/* What runs before main or a thread's own function, and so says nothing about the program. */
bool is_startup_function(const struct profile *profile, uint32_t function);
