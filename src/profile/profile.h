/* The one model of a run. Views format it, and compute nothing.
 *
 * Ids are indexes into its arrays. Item 0 of each stands for none, and node 0 is the root of all stacks.
 * Text lives as long as the profile, which does not refer to its capture. */
#pragma once
#include "base/error.h"
#include "base/strings.h"
#include "capture/records.h"

struct capture;

struct cost {
    double self_s;
    double total_s;         /* with callees and the kernel; a recursive stack counts once */
    uint64_t total_samples; /* the evidence for total_s */
    uint64_t self_samples;
    double self_wait_s, total_wait_s; /* blocked, or waiting for a CPU */
};

/* The answer to "is it the CPU at all?" */
enum verdict { VERDICT_NONE, VERDICT_CPU, VERDICT_MIXED, VERDICT_WAITING, VERDICT_STARVED };

/* A stretch of the run, between two readings of the gauges. */
struct profile_moment {
    uint64_t start_ns;
    double length_s, cpu_s;
    double gauges[COUNTER_KIND_COUNT]; /* the highest of a level, and the sum of anything else */
    ARRAY(double) cpu_loads;           /* of the whole machine */
};

/* Makes `sum` cover the moment that follows it too. */
void profile_moment_add(struct profile_moment *sum, const struct profile_moment *moment);

struct profile_run {
    const char *engine;
    ARRAY(const char *) command;
    double wall_s, cpu_s, runnable_s, paused_s, rate_hz;
    double whole_s; /* what the costs divide: the CPU time, or with `counts_waits` all the threads' time */
    uint64_t cpu_count;
    enum verdict verdict;
    struct profile_moment overall;
    double overhead_s; /* negative if unknown */
    double recorder_cpu_s;
    uint64_t recorder_peak_bytes;
    double complete_stacks, repaired_stacks;
    double cut_s[END_COUNT]; /* by the reason for which a stack ends */
    uint64_t samples, lost_samples;
    size_t process_count;
    bool is_finished, has_exit_status;
    int exit_status;
};

struct profile_thread {
    uint64_t pid, tid;
    const char *name;
    bool is_main;
    double wall_s, cpu_s, runnable_s, blocked_s; /* the first is the sum of the others */
    double state_s[STATE_COUNT];                 /* the same, in finer parts */
};

struct profile_module {
    const char *name, *path;
    const char *remedy, *problem; /* "" if there is none */
    struct cost cost;
    double unnamed_s, lineless_s; /* parts of its self time */
};

enum function_kind {
    FUNCTION_KIND_NAMED,
    FUNCTION_KIND_STRIPPED,
    FUNCTION_KIND_KERNEL,
    FUNCTION_KIND_SYSTEM_CALL,
    FUNCTION_KIND_WAIT,
    FUNCTION_KIND_CUT,       /* stands for the callers that a cut stack lacks */
    FUNCTION_KIND_UNSAMPLED, /* time that was counted, but that no sample explains */
};

struct profile_function {
    const char *name, *file;
    uint32_t module;
    enum function_kind kind;
    struct cost cost;
    /* What tells a reader most about code whose own name says little: the named function that stripped or
     * kernel code mostly runs under, or the one that a function is mostly inlined in. */
    uint32_t host;
    double host_share; /* of its self time */
    /* For a system call, whose host is the code that spent the most in it: */
    const char *call_name;
    double blocked_s;
};

struct profile_line {
    uint32_t function;
    uint32_t number; /* 0 where there is no line information */
    const char *file, *source;
    struct cost cost;
};

/* A stack: its innermost frame, after all those of `parent`. */
struct profile_node {
    uint32_t parent; /* an earlier node */
    uint32_t line;
    bool is_inlined, is_whole;
    struct cost cost;
};

struct profile_wait {
    uint32_t line;        /* the nearest that is not in the C or C++ library */
    uint32_t system_call; /* a function, or 0 */
    enum thread_state state;
    double seconds, focus_s;
};

struct event_cost {
    double self, total;
};

struct profile_event {
    const char *name;
    double count;
    bool is_estimated; /* it had a counter for only part of the time */
    struct event_cost *functions;
};

struct profile_warning {
    const char *kind, *message;
    bool is_about_damage; /* to the capture itself */
};

struct profile {
    struct profile_run run;

    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_line) lines;
    ARRAY(struct profile_node) nodes;
    /* In these, no item stands for none. */
    ARRAY(struct profile_thread) threads; /* those selected */
    ARRAY(struct profile_wait) waits;
    ARRAY(struct profile_event) events;
    ARRAY(struct profile_moment) timeline;
    ARRAY(struct profile_warning) warnings; /* the gravest first */
    size_t focus;                           /* the main thread if it is selected, else the first that is */
    bool counts_waits;
    struct strings strings;
};

struct profile_filter {
    const char *thread; /* an id, a name or "main"; NULL for all */
    uint64_t from_ns, to_ns;
    bool counts_waits; /* in self_s and total_s too, which makes every view one of wall time */
    bool folds_kernel; /* leaves out the kernel's own frames */
};
#define WHOLE_RUN ((struct profile_filter){NULL, 0, UINT64_MAX})

/* Fails only if the filter selects nothing. The profile needs profile_deinit either way. */
bool profile_build(const struct capture *capture, struct profile_filter filter, struct profile *profile,
                   struct error *error);
void profile_deinit(struct profile *profile);

static inline const char *profile_text(struct profile *profile, const char *text) {
    return strings_text(&profile->strings, strings_intern(&profile->strings, text));
}

static inline uint32_t node_function(const struct profile *profile, uint32_t node) {
    return profile->lines.items[profile->nodes.items[node].line].function;
}

static inline double profile_share(const struct profile *profile, double seconds) {
    return profile->run.whole_s > 0 ? seconds / profile->run.whole_s : 0;
}

/* Half the 95% interval of a time that rests on so many of the run's samples. */
double profile_error_s(const struct profile *profile, double seconds, uint64_t samples);

/* In a function's own code, or for 0 overall. 0 unless both were counted, and often enough. */
double instructions_per_cycle(const struct profile *profile, uint32_t function);

/* Checks that the ids are sound and that the times add up. */
bool profile_validate(const struct profile *profile, struct error *error);
