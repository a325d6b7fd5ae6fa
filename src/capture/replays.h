/* What the recorder saw when it interpreted ahead from one sample. It has addresses, but none of the data. */
#pragma once
#include "base/buffer.h"

enum replay_flag {
    REPLAY_GUESSED = 1, /* a branch depended on something unknown */
    REPLAY_SPINS = 2,   /* it came round to the same state, so only another thread can end the loop */
};

struct replay_record {
    uint64_t time_ns, lane;
    uint64_t stack; /* the sample's */
    uint64_t steps, flags;
    struct span accesses, runs;
};

enum access_flag {
    ACCESS_READS = 1,
    ACCESS_WRITES = 2,
    ACCESS_ATOMIC = 4,
    ACCESS_FOLLOWS_DATA = 8, /* its address comes from a value that was loaded from a changing address */
    ACCESS_CHASES = 16,      /* and that, in turn, from its own earlier result, as in a linked list */
};

enum { ACCESS_CALLERS = 3 };

/* One instruction's use of memory, from one chain of calls. */
struct replayed_access {
    uint64_t site; /* a stack: the instruction's exact frame, under its nearest ACCESS_CALLERS callers */
    uint64_t flags, size;
    uint64_t executions, known; /* the latter had an address, if only by a guess at the flags */
    int64_t stride;             /* the commonest step from one known address to the next */
    uint64_t stride_steps;      /* how many steps were that */
    uint64_t near_steps;        /* how many went no further than 64 bytes */
    /* Of the known ones in the replay's second half: all, and those on a cache line that nothing had touched.
     */
    uint64_t later, later_new_lines;
    uint64_t first, lowest, highest;
    uint64_t seen; /* the address that it had really used last, where the sample's registers still show it;
                      else 0 */
};

/* Instructions that follow each other, and that were all executed equally often. */
struct replayed_run {
    uint64_t module, address, size, executions;
};

void replayed_access_encode(const struct replayed_access *access, struct buffer *body);
struct replayed_access replayed_access_decode(struct cursor *body);
void replayed_run_encode(const struct replayed_run *run, struct buffer *body);
struct replayed_run replayed_run_decode(struct cursor *body);
