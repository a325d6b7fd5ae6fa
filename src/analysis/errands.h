/* What a stack is doing, as far as the names on it tell. */
#pragma once
#include "profile/stages/code_roles.h"

enum errand {
    ERRAND_NONE,
    ERRAND_COPY,
    ERRAND_ALLOCATE,
    ERRAND_MATH,
    ERRAND_SOFT_FLOAT,
    ERRAND_MUTEX,
    ERRAND_SPIN,
    ERRAND_COORDINATE, /* conditions, barriers, and starting and joining threads */
    ERRAND_TIMED_WAIT,
    ERRAND_READ_CLOCK,
    ERRAND_CHECK, /* instrumentation */
};

struct stack_errand {
    uint32_t place;       /* the node that asked for it, or whose own work it is */
    uint32_t first;       /* the function in which the errand began */
    uint32_t system_call; /* a function: the call that the stack is in, or whose wrapper it is in */
    uint8_t errand;
};

/* One for each node, for the caller to free. */
struct stack_errand *find_errands(const struct profile *profile, const struct stack_facts *facts);
