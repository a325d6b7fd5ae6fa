/* Makes room for a jump at the start of an x86-64 function, by moving its first instructions elsewhere. */
#pragma once
#include "base/buffer.h"
#include "channel/hooks.h"
#include "machine/instruction.h"

/* How far into a function the moved instructions can reach. */
enum { MOST_MOVED = 128 };

struct jump {
    uint64_t target, source; /* a source of 0 is unknown, as when the target's address is in a table */
};

struct jumps {
    struct jump *items;
    size_t count, capacity;
};

struct patch_site {
    uint64_t address;
    struct span bytes;  /* from `address` to the end of the module's code */
    uint64_t size;      /* of the function */
    uint64_t gap_after; /* bytes that belong to no function */
    struct span gap_before;
    struct jumps jumps; /* at least all that lead to its first MOST_MOVED bytes, or to the gaps */
};

/* Adds the jumps of `code`, which is at `address`. If it also has a computed jump, the addresses that it
 * mentions are added to `tables`, as targets: any may be of a table of jumps. */
void x86_find_jumps(struct span code, uint64_t address, struct jumps *jumps, struct jumps *tables);
/* Without decoding, and so with a few that are none: the long jumps to near one of `starts`, which ascend. */
void x86_find_long_jumps(struct span code, uint64_t address, const uint64_t *starts, size_t start_count,
                         struct jumps *jumps);

/* Fills in the code of the patch. Returns NULL, or else why there can be none. */
const char *x86_plan_patch(const struct patch_site *site, struct patch *patch);
