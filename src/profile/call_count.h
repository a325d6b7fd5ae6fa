/* How often something was called, in a program built with -pg or -finstrument-functions. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

struct call_count {
    double calls;
    double straddling; /* if not 0, the count is an estimate, and may be off by as many */
    bool is_known;
    /* Only for a function: */
    double each_s;      /* with callees, and without the instrumentation; 0 if it was never sampled */
    bool is_from_pg;    /* which does not see calls that are inlined */
    bool lacks_inlined; /* and there were some */
};

struct profile_arc {
    uint32_t caller_line; /* 0 if unknown */
    uint32_t callee;      /* a function */
    struct call_count calls;
};

static inline uint64_t whole_calls(const struct call_count *count) {
    return count->calls < 1e19 ? (uint64_t)(count->calls + 0.5) : UINT64_MAX;
}
