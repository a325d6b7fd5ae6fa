/* From the FILE of a command to its profile. */
#pragma once
#include "cli/options.h"

struct opened_profile {
    const char *path;
    struct profile profile;
};

/* Complains of what is wrong, damage too, and returns the exit status. Afterwards the profile needs
 * profile_deinit either way. */
int open_profile(const struct options *options, struct opened_profile *opened);
