/* Whatever limits trust in a profile, each with its remedy. */
#pragma once
#include "profile/lanes.h"

/* Needs the rest of the profile. */
void add_warnings(const struct capture *capture, const struct lane_accounts *accounts,
                  struct profile *profile);
