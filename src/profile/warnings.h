/* Whatever limits trust in a profile, each with its remedy. */
#pragma once
#include "profile/lanes.h"

enum { ENOUGH_SAMPLES = 100 };

/* Needs the rest of the profile. */
void add_warnings(const struct capture *capture, const struct lane_accounts *accounts,
                  struct profile *profile);
PRINTF_LIKE(3, 4) void warn(struct profile *profile, const char *kind, const char *format, ...);
