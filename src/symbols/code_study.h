/* Reads the code around a module's samples: moves each to its culprit, and keeps the hottest functions whole.
 */
#pragma once
#include "symbols/code_names.h"

struct study_request {
    const struct map *hits; /* user-mode samples, by address */
    uint64_t fewest_listed; /* samples in a function, for its code to be kept */
    size_t most_listed_bytes;
};

/* Adds to names->addresses what else has to be named, and keeps them in order. */
void study_code(struct code_namer *namer, const struct study_request *request, struct module_names *names);
