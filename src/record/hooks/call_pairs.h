/* Makes the calls of one function out of the starts and ends that breakpoints see. A call is known by its
 * thread, where its return address lies, and what that is. So an end that does not fit times nothing, and a
 * call that is left by an exception or a jump is only counted. */
#pragma once
#include "record/stages/stage_log.h"

struct call_edge {
    uint64_t time_ns, slot, return_address;
    uint32_t lane;
};

struct call_pairs {
    struct stage_log *log;
    const char *name;
    uint32_t stage;        /* 0 until its first call */
    struct map open_calls; /* by lane */
    uint64_t timed_count, timed_ns, unended_count;
};

/* A piece that was split off the function starts a call only where none is open. */
void call_pairs_start(struct call_pairs *pairs, struct call_edge start, bool is_piece);
void call_pairs_end(struct call_pairs *pairs, struct call_edge end);
/* Counts the calls that are still open, unless `log` is NULL by then, and frees them. */
void call_pairs_finish(struct call_pairs *pairs);
