/* The stages of a profile. They may nest and overlap, so their times need not add up to the run's. */
#pragma once
#include "base/thread_state.h"
#include "profile/cost.h"
#include "profile/finding.h"
#include "profile/stages/durations.h"

/* Those from SOURCE_LIBRARY on are timed by samples. */
enum stage_source {
    SOURCE_MARKED,
    SOURCE_FUNCTION,
    SOURCE_TIMER,
    SOURCE_REGION,
    SOURCE_FRAME,
    SOURCE_LIBRARY,
    SOURCE_WANTED,
    SOURCE_PHASE,
};

static inline bool is_sampled_source(enum stage_source source) {
    return source >= SOURCE_LIBRARY;
}

/* Why work on another thread may not be a stage's. */
enum pool_doubt { DOUBT_NONE, DOUBT_SHARED_POOL, DOUBT_HANDED_OUT_EARLIER, DOUBT_OWN_ACCORD, DOUBT_COUNT };

enum call_group { GROUP_USUAL, GROUP_WARM_UP, GROUP_SLOW, GROUP_COUNT };

/* A doubtful one is TENURE_BORROWED plus the doubt. */
enum tenure { TENURE_OWN, TENURE_BORROWED };

/* The innermost of a chain of stages, after the context `parent`. */
struct stage_context {
    uint32_t parent, stage;
    uint16_t group, tenure;
};

/* Innermost first. `map` is a profile or a stage map. */
#define EACH_LINK(link, map, context)                                                                        \
    for (const struct stage_context *link = &(map)->contexts.items[context]; link->stage;                    \
         link = &(map)->contexts.items[link->parent])

enum span_kind {
    SPAN_CALL,
    SPAN_FRAME,
    SPAN_SAMPLED,  /* a run of samples in a stage that has no timed calls */
    SPAN_BORROWED, /* a run of samples in which a pool's thread worked for a stage */
};

/* A stretch of one thread's time in a stage, cut to the selected time. */
struct stage_span {
    uint64_t start_ns, end_ns;
    uint32_t stage, thread; /* which may be NO_THREAD */
    uint8_t kind, group;
    bool is_recursive, is_unfinished; /* such calls are left out of the percentiles */
    uint64_t length_ns;               /* of the whole call */
};

/* Calls that were counted together, and are not among the stored ones. */
struct listed_tally {
    uint64_t start_ns, end_ns;
    uint32_t stage, thread; /* which may be NO_THREAD */
    uint64_t calls;
    double wall_s;
    bool is_warm_up;
    struct durations durations;
};

/* How much longer a function takes in each call of a group than in a usual one. */
struct difference {
    uint32_t function;
    double extra_s;
    bool is_only_then; /* then it is with its callees, and otherwise without */
};

struct group_of_calls {
    uint64_t calls;
    double wall_s;
    double busy_s;   /* what samples show of it */
    double queued_s; /* in each call, beyond a usual one's: what they do not, if that is more than chance */
    ARRAY(struct difference) differences; /* the greatest first */
};

/* The figures are of the calls after the warm-up. */
struct call_times {
    uint64_t calls;
    double median_s, p95_s, p99_s, slowest_s;
    double slowest_at_s; /* negative if that call was only tallied */
    bool has_percentiles;
    bool are_from_specimens; /* in part, or from a histogram */
    bool is_prorated;        /* the filter divides tallies, so the count and the wall time are estimates */
    bool lacks_count;        /* even that is too rough to tell, and there are no percentiles or groups */
    struct group_of_calls groups[GROUP_COUNT];
};

enum activity {
    ACTIVITY_VECTOR,
    ACTIVITY_SCALAR,
    ACTIVITY_MEMORY,
    ACTIVITY_COPYING, /* and allocation */
    ACTIVITY_SYNCHRONIZATION,
    ACTIVITY_KERNEL,
    ACTIVITY_WAITS,
    ACTIVITY_INTERPRETER,
    ACTIVITY_DEVICE, /* in its API, running or waiting */
    ACTIVITY_UNKNOWN,
    ACTIVITY_COUNT,
};

struct stage_part {
    uint32_t id; /* of a function or a line */
    struct cost cost;
};

struct stage_parts {
    struct stage_part *items; /* by total time */
    size_t count, capacity;
};

struct profile_stage {
    const char *name;
    enum stage_source source;
    uint32_t parent;  /* the stage that it mostly runs in; 0 for none */
    bool is_selected; /* by the filter */
    bool is_shown;    /* the filter leaves some of it */
    bool was_left_open;
    bool is_remainder;   /* a phase, some of whose time is in other stages */
    double wall_s;       /* summed over the threads that were in it; recursion counts once */
    double wall_error_s; /* half the 95% interval */
    double in_frames_s;  /* the part of it in frames after their warm-up */
    size_t thread_count;
    double cpu_s;
    uint64_t cpu_samples;
    double device_s; /* of the commands that were queued in it, whenever they ran */
    uint64_t untimed_commands;
    double pool_cpu_s;            /* the part of it on other threads, which is inferred */
    double doubtful_cpu_s;        /* the part of that which may well be another stage's */
    double doubts_s[DOUBT_COUNT]; /* `pool_cpu_s` again, by what is doubted */
    enum pool_doubt chief_doubt;
    double state_s[STATE_COUNT];       /* of its own threads, from samples */
    double activity_s[ACTIVITY_COUNT]; /* of its own threads, and the CPU time of those that work for it */
    double cause_s[CAUSE_COUNT];       /* as in the run */
    struct call_times times;           /* empty if it is sampled */
    struct stage_parts functions, lines;
    struct spread spread; /* of its wall time, or for an import its CPU time */
};

/* One that only queues its work takes next to no wall time. */
static inline double stage_cost_s(const struct profile_stage *stage) {
    return GREATER(stage->wall_s, stage->device_s);
}

struct frame_part {
    uint32_t stage;
    double wall_s, usual_s; /* in this frame, and on average after the warm-up */
};

struct slow_frame {
    uint64_t number; /* from 1; 0 if unknown */
    uint64_t start_ns, end_ns;
    ARRAY(struct frame_part) parts; /* by how far they are over the usual */
};

struct profile_frames {
    struct call_times times;
    double per_second;
    uint64_t steady_from_ns, steady_to_ns; /* the frames after the warm-up */
    ARRAY(struct slow_frame) slowest;
};
