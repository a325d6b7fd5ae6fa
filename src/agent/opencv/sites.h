/* The places from which a program reads OpenCV's clock. Where a function returns without subtracting the
 * reading, as TickMeter::start does in an unoptimized build, each of its callers makes a site of its own. */
#pragma once
#include "agent/opencv/uses.h"

struct site {
    uintptr_t return_address;
    const struct site *inner; /* the one whose function returns here, or NULL */
    uint64_t code_identity;
    uint32_t checked_at;    /* the count of unloads when its code was last known to be there */
    uint32_t reading_count; /* threads may lose each other's increments */
    uint32_t name;          /* its stage's id, or 0 before the first pair */
    bool is_in_opencv, is_in_python;
    uint8_t misses[MOST_USES]; /* how often in a row each use has had nothing to do with time */
    struct uses uses;
};

/* NULL if there is no room for more. */
struct site *site_of(uintptr_t return_address, const struct moment_of_return *moment);
/* The id of the stage that starts here. The thread has to be recording stages. */
uint32_t site_name(struct site *site);
void sites_on_unload(void);
