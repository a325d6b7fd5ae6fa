/* The entries of a record of call counts. */
#pragma once
#include "base/buffer.h"

enum { ARC_INTO_PART = 1 /* it enters the part of a function that the compiler split from its head */ };

/* All but the lane and the flags are frames. */
struct counted_arc {
    uint32_t lane;     /* 0 if its thread was never seen */
    uint32_t site;     /* where the function that called the hook returns to */
    uint32_t hook;     /* where the hook returns to */
    uint32_t function; /* what -finstrument-functions says was entered, which may be inlined; 0 with -pg */
    uint32_t flags;
};

static inline void counted_arc_encode(const struct counted_arc *arc, uint64_t calls, struct buffer *body) {
    const uint64_t fields[] = {arc->lane, arc->site, arc->hook, arc->function, arc->flags, calls};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_uleb(body, fields[i]);
}

/* False at the end. */
static inline bool counted_arc_decode(struct cursor *body, struct counted_arc *arc, uint64_t *calls) {
    uint32_t *const fields[] = {&arc->lane, &arc->site, &arc->hook, &arc->function, &arc->flags};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        *fields[i] = cursor_uleb32(body);
    *calls = cursor_uleb(body);
    return !body->failed;
}
