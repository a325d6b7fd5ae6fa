/* Samples only part of the time, while the program's threads switch very often.
 *
 * The kernel stops and starts the sampling timer at each switch, which in a virtual machine costs
 * microseconds. So then sampling is on for a random tenth of the time, and each sample counts for ten. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { THINNING_FACTOR = 10 };

struct thinning {
    bool is_allowed, is_active;
    bool is_resting; /* sampling is off */
    uint64_t judged_at_ns, switches, cpu_ns, toggle_at_ns, random_state;
};

/* `switches` and `cpu_ns` are the program's so far. Returns when it next has something to do. */
uint64_t thinning_update(struct thinning *thinning, uint64_t now, uint64_t switches, uint64_t cpu_ns);
