/* The stages that may have handed out the work which a thread is doing. */
#pragma once
#include "profile/stages/code_roles.h"

struct stage_habits {
    double wall_s, waiting_s; /* the latter on threads, or in a pool's code */
    double queued_s;          /* for a CPU, besides those */
    bool uses_pool;
    bool is_whole_life; /* it is a phase, and all that its thread does */
};

static inline bool waits_for_threads(const struct stage_habits *habits) {
    return habits->waiting_s > 0.25 * habits->wall_s;
}

struct submitters {
    struct stage_map *map;
    const struct stack_facts *facts;
    ARRAY(uint32_t) lanes;
    struct stage_habits *habits; /* by stage */
    uint32_t *roots;             /* by lane: the function that it starts in */
    uint32_t *homes;             /* by function: the one that a lambda is written in */
    struct map functions_run;    /* the set of (stage, function) */
    struct map calls_made;       /* the set of (stage, caller, callee) */
    struct map kinships;         /* by stage and node */
};

struct candidate {
    const struct mapped_call *call; /* NULL if its stage is sampled */
    uint32_t context, stage;        /* the latter is its innermost */
    uint32_t lane;
    uint32_t kinship;       /* how much of the worker's stack the stage has too */
    bool is_ending;         /* its call */
    bool encloses_thread;   /* the worker's whole life lies within that */
    bool came_after_thread; /* the worker is short-lived, and was started before that */
};

struct candidates {
    struct candidate *items;
    size_t count, capacity;
    bool is_a_guess; /* of the latest search: the main thread was in a gap between its samples */
};

/* Keeps no pointer into the map's contexts, which may grow. */
void submitters_init(struct stage_map *map, const struct stack_facts *facts, struct submitters *submitters);
void submitters_deinit(struct submitters *submitters);
/* Appends those for the sample's stack, at any time. Returns how many. */
size_t find_candidates(struct submitters *submitters, const struct mapped_sample *work, uint64_t time_ns,
                       struct candidates *candidates);
