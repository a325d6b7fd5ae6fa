/* One reason for which the program is slow, with its evidence and what to try. */
#pragma once
#include "profile/spread.h"

enum cause {
    CAUSE_NONE,
    CAUSE_STRIDED_ACCESS,
    CAUSE_IRREGULAR_ACCESS,
    CAUSE_MEMORY_BANDWIDTH,
    CAUSE_FALSE_SHARING,
    CAUSE_COPYING,
    CAUSE_ALLOCATION,
    CAUSE_PAGE_FAULTS,
    CAUSE_SWAPPING,
    CAUSE_LOCK_CONTENTION,
    CAUSE_SPIN_WAIT,
    CAUSE_LOAD_IMBALANCE,
    CAUSE_OVERSUBSCRIPTION,
    CAUSE_IO_WAIT,
    CAUSE_SLEEP,
    CAUSE_SYSTEM_CALLS,
    CAUSE_UNOPTIMIZED_BUILD,
    CAUSE_INSTRUMENTATION,
    CAUSE_SOFT_FLOAT,
    CAUSE_SLOW_ARITHMETIC,
    CAUSE_INTERPRETER,
    CAUSE_WARM_UP,
    CAUSE_KERNEL_COMPILE,
    CAUSE_DEVICE_TRANSFER,
    CAUSE_DEVICE_WAIT,
    CAUSE_SCALAR_COMPUTE,
    CAUSE_VECTOR_COMPUTE,
    CAUSE_COUNT,
};

static inline bool is_plain_work(enum cause cause) {
    return cause >= CAUSE_SCALAR_COMPUTE;
}

static inline bool is_of_device(enum cause cause) {
    return cause >= CAUSE_KERNEL_COMPILE && cause <= CAUSE_DEVICE_WAIT;
}

enum { MOST_EVIDENCE = 12 };

struct evidence {
    const char *name; /* as in JSON; NULL after the last */
    double value;
};

struct profile_finding {
    enum cause cause;
    const char *cause_name;
    double share;       /* of the wall time; findings about threads or warm-up overlap the others */
    double saving_s;    /* a rough guess, by which they are ranked */
    uint32_t node;      /* the place, with its likeliest callers */
    uint32_t user_node; /* the nearest of those in the program's own code; 0 if there is none */
    uint32_t stage;
    /* The place's line, unless the compiler merged the guilty line into it. */
    uint32_t line_number;
    const char *source;
    bool is_in_instructions; /* of the place's function, so that its annotation shows more */
    bool is_partly_in_stage; /* much of it is in others */
    const char *headline, *explanation, *advice;
    struct evidence evidence[MOST_EVIDENCE + 1];
    struct spread spread; /* of its wall time */
};
