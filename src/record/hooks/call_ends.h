/* Where the calls of an x86-64 function can be seen to end, at its module's own addresses. */
#pragma once
#include "record/hooks/finder.h"

struct addresses {
    uint64_t *items;
    size_t count, capacity;
};

struct call_ends {
    struct addresses returns;      /* its own return instructions */
    bool has_tail_calls;           /* and so may end elsewhere */
    struct addresses return_sites; /* just after its direct calls; none if a jump also leads to one of them */
};

/* Returns NULL, or else why a breakpoint on its start would not count its calls. */
const char *call_ends_find(const struct elf_image *image, const struct found_function *function,
                           struct call_ends *ends);
void call_ends_deinit(struct call_ends *ends);
