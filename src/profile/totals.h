/* From the self time of each node to every other time in a profile. */
#pragma once
#include "profile/profile.h"

void add_up_totals(struct profile *profile);
