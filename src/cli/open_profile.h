/* From the FILE of a command to its profile. */
#pragma once
#include "capture/capture.h"
#include "cli/options.h"

struct opened_profile {
    const char *path;
    struct profile profile;
    struct capture capture; /* empty, unless the options say to keep it */
};

/* Complains of what is wrong, damage too, and returns the exit status. Afterwards the profile needs
 * profile_deinit either way. */
int open_profile(const struct options *options, struct opened_profile *opened);
