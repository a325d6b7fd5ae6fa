/* Sums up the memory that a replay touches, for each instruction under each chain of calls. */
#pragma once
#include "machine/replay/emulator.h"

enum { MAX_REPLAYED_ACCESSES = 48 };

/* Addresses in the process. Callers are return addresses, innermost first, and 0 where there are no more. */
struct call_site {
    uint64_t address, callers[ACCESS_CALLERS];
};

struct traced_access {
    struct replayed_access summary; /* all but its site */
    struct call_site site;
    struct address_form form;
    uint64_t source;          /* its own bit; 0 if it does not read, or they have run out */
    uint64_t address_sources; /* of all its addresses */
    uint64_t rank;            /* the lower, the nearer before the sampled instruction */
    uint32_t first_touch, last_touch;
};

struct logged_touch {
    uint64_t address, count;
    uint32_t access, step;
    uint32_t next; /* of the same access with a known address, as its position + 1; or 0 */
    bool is_known;
};

/* All zeroes is empty. */
struct access_log {
    ARRAY(struct traced_access) accesses;
    ARRAY(struct logged_touch) touches;
    struct map positions, lines, strides;
    uint64_t next_source;
};

void access_log_reset(struct access_log *log);
void access_log_deinit(struct access_log *log);

/* Returns the access's source. */
uint64_t access_log_add(struct access_log *log, const struct call_site *site, size_t step,
                        const struct touch *touch);
/* Completes the summaries, and keeps those of the lowest rank, in order. */
void access_log_sum_up(struct access_log *log, size_t steps);
