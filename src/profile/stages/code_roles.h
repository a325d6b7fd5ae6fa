/* Tells the user's own code from libraries, and finds the stages that a stack shows by itself. */
#pragma once
#include "profile/stages/stage_map.h"

enum code_role {
    ROLE_GLUE, /* the C and C++ runtimes, headers, the kernel: part of whatever calls them */
    ROLE_USER,
    ROLE_LIBRARY,
    ROLE_POOL, /* hands out work to threads */
};

/* What a Python frame has set off, other than a call of its own. */
enum chore { CHORE_NONE, CHORE_IMPORT, CHORE_COLLECTION, CHORE_WORKER };

/* What is known of a stack. */
struct stack_facts {
    uint32_t root; /* its outermost function that is not glue */
    uint32_t work; /* its innermost function that is neither glue nor inlined; 0 in a pool's own code */
    uint32_t job;  /* a hash of its outermost few functions, which tell one kind of job from another */
    uint32_t user; /* the node of the user's innermost frame */
    uint32_t library_call; /* the node of the first library call below that */
    uint32_t wanted;       /* the context of the functions that --stage asked for */
    uint32_t phase;        /* the user's function that stands for this part of the program */
    uint32_t script;       /* the node of its innermost Python frame */
    uint32_t device_call;  /* the node of the OpenCL or GL call that it is in */
    uint8_t role, job_depth, chore;
    bool is_call_nameless; /* what the user called is stripped, as a class behind an interface often is */
    bool is_pool_thread, is_driver_thread, is_loading;
    bool is_in_pool, is_under_pool; /* the latter: with no code of the user's below that */
};

/* One for each node, for the caller to free. They lack `wanted` and `phase`. */
struct stack_facts *find_roles(const struct profile *profile);
/* The same for the map's profile, with those. */
struct stack_facts *find_stack_facts(struct stage_map *map);
