/* The one model of a run. Views format it, and compute nothing.
 *
 * Ids are indexes into its arrays. Item 0 of each stands for none, and node 0 is the root of all stacks.
 * Text lives as long as the profile, which does not refer to its capture. */
#pragma once
#include "base/error.h"
#include "base/strings.h"
#include "capture/records.h"
#include "profile/call_count.h"
#include "profile/devices/model.h"
#include "profile/finding.h"
#include "profile/gles/model.h"
#include "profile/stages/model.h"

#include <math.h>

struct capture;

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
    const char *host;
    uint64_t start_unix_ns, period_ns;
    uint64_t from_ns, to_ns; /* the selected time */
    double wall_s, cpu_s, runnable_s, paused_s, rate_hz;
    double whole_wall_s; /* with no stage selected */
    double whole_s; /* what the costs divide: the CPU time, or with `counts_waits` all the threads' time */
    uint64_t cpu_count;
    enum verdict verdict;
    double cause_s[CAUSE_COUNT]; /* wall time, also where it is too little for a finding */
    struct profile_moment overall;
    double overhead_s; /* negative if unknown */
    double recorder_cpu_s;
    uint64_t recorder_peak_bytes;
    double complete_stacks, repaired_stacks;
    double cut_s[END_COUNT]; /* by the reason for which a stack ends */
    uint64_t samples, lost_samples, skipped_samples;
    size_t process_count;
    bool is_finished, has_exit_status;
    int64_t exit_status;
    uint64_t
        flags; /* the capture's. With RUN_IMPORTED a thread has only its CPU time, and there is no verdict */
    const char *unit; /* NULL if costs are time. Otherwise see profile_count */
};

/* In place of a thread's index. */
#define NO_THREAD UINT32_MAX

struct profile_thread {
    uint64_t pid, tid;
    const char *name;
    bool is_main;
    double wall_s, cpu_s, runnable_s, blocked_s; /* the first is the sum of the others */
    double state_s[STATE_COUNT];                 /* the same, in finer parts */
    uint64_t start_ns, end_ns;                   /* of its life, within the selected time */
    bool is_drivers;                             /* a device's driver runs it */
    bool is_first;                               /* of its process */
};

struct profile_module {
    const char *name, *path;
    const char *remedy, *problem; /* "" if there is none */
    struct cost cost;
    double unnamed_s, lineless_s;      /* parts of its self time */
    const char *build_id;              /* in hexadecimal; "" if it has none */
    bool is_program;                   /* as opposed to a library, going by its name */
    bool is_python, is_python_library; /* a source file; and one that is installed */
    bool is_interpreter;               /* a binary that is nothing else */
};

enum function_kind {
    FUNCTION_KIND_NAMED,
    FUNCTION_KIND_STRIPPED,
    FUNCTION_KIND_KERNEL,
    FUNCTION_KIND_SYSTEM_CALL,
    FUNCTION_KIND_INSTRUMENTATION,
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
    struct call_count calls;
    struct spread spread;           /* of its total */
    bool is_outside_mpi, calls_mpi; /* at times. Known only if the profile is merged */
    bool is_device_call;            /* of OpenCL or GL */
    const char *home_file;          /* `file`, or where that is "" the file of its costliest line */
};

struct profile_line {
    uint32_t function;
    uint32_t number; /* 0 where there is no line information */
    const char *file, *source;
    struct cost cost;
    double
        script_s; /* of a line of the user's Python: its own time, and that of the libraries that it calls */
    uint64_t script_samples;
};

/* A stack: its innermost frame, after all those of `parent`. */
struct profile_node {
    uint32_t parent; /* an earlier node */
    uint32_t line;
    bool is_inlined, is_whole;
    bool repeats_function, repeats_line; /* of one of its callers */
    struct cost cost;
    uint64_t address;     /* in its module: the first of those that it stands for, or 0 */
    bool is_under_python; /* it or a caller is a Python frame */
    bool is_in_device_call;
};

struct profile_wait {
    uint32_t line;        /* the nearest that is not in the C or C++ library */
    uint32_t system_call; /* a function, or 0 */
    enum thread_state state;
    bool is_for_device;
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

/* Either CPU time and the wait for a CPU that goes with it, or a wait. It ends at its time. */
struct profile_sample {
    uint64_t time_ns;
    float cpu_s, wait_s;
    uint32_t node, thread, context;
    uint32_t capture_stack;
    uint8_t state;
    uint8_t activity, cause; /* once it has been analyzed */
};

/* Time that was counted, but that no sample explains. With the samples, it makes up all of the nodes' time.
 */
struct profile_unsampled {
    double cpu_s, wait_s;
    uint32_t node, thread; /* which may be NO_THREAD */
    uint8_t state;
};

struct profile_warning {
    const char *kind, *message;
    bool is_about_damage; /* to the capture itself */
};

/* One part of a merged capture. */
struct profile_rank {
    uint64_t number;
    const char *file, *host;
    double wall_s, cpu_s;
    double mpi_s, mpi_start_s; /* running or blocked; and the part of that for starting and ending MPI */
    int64_t exit_status;       /* negative if unknown */
};

struct mpi_call {
    const char *name;
    uint32_t function;
    struct spread spread;
};

/* What other threads waited while one ran that line. Either may be 0, for unknown. */
struct gil_holder {
    uint32_t line;
    uint64_t tid;
    double wait_s;
};

struct profile_python {
    uint32_t version; /* as sys.hexversion; 0 if no Python frames were read */
    uint64_t dropped_frames, unknown_stacks;
    ARRAY(struct gil_holder) gil_holders; /* the longest first */
};

struct profile {
    struct profile_run run;

    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_line) lines;
    ARRAY(struct profile_node) nodes;
    ARRAY(struct profile_stage) stages;
    ARRAY(struct stage_context) contexts;
    struct profile_frames frames;
    struct profile_python python;
    struct profile_devices devices; /* of OpenCL */
    struct profile_gl gl;
    /* In these, no item stands for none. */
    ARRAY(struct profile_thread) threads;   /* those selected */
    ARRAY(struct profile_sample) samples;   /* only roughly in order of time */
    ARRAY(struct profile_finding) findings; /* the most promising first */
    ARRAY(struct profile_wait) waits;
    ARRAY(struct profile_unsampled) unsampled;
    ARRAY(struct stage_span) stage_calls; /* and frames: those that are stored, if the filter asks */
    ARRAY(struct listed_tally) tallies;   /* and then the others */
    ARRAY(struct profile_arc) arcs;
    ARRAY(struct profile_event) events;
    ARRAY(struct profile_moment) timeline;
    ARRAY(struct profile_warning) warnings; /* the gravest first */
    size_t focus;                           /* the main thread if it is selected, else the first that is */
    bool counts_waits;

    /* Only if it is merged. Its times are then sums, but its wall time is the longest. */
    ARRAY(struct profile_rank) ranks;
    ARRAY(struct mpi_call) mpi_calls; /* the longest first */
    struct {
        struct spread wall, cpu, mpi, work;
    } spreads;
    bool has_ranks; /* otherwise their numbers are only their order */

    struct strings strings;
};

struct profile_filter {
    const char *thread; /* an id, a name or "main"; NULL for all */
    uint64_t from_ns, to_ns;
    bool counts_waits; /* in self_s and total_s too, which makes every view one of wall time */
    bool folds_kernel; /* leaves out the kernel's own frames */
    const char *stage; /* NULL for all the time, in a stage or not */
    bool lists_stage_calls;
    bool shows_interpreter; /* Python's own native frames, and those of its import machinery */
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

static inline const char *rank_word(const struct profile *profile) {
    return profile->has_ranks ? "rank" : "capture";
}

static inline bool profile_is_imported(const struct profile *profile) {
    return profile->run.flags & RUN_IMPORTED;
}

/* As gprof's are, from call counts. Their error is then not that of sampling. */
static inline bool has_estimated_totals(const struct profile *profile) {
    return profile->run.flags & RUN_STACKS_ESTIMATED && profile->run.samples;
}

/* Where the run has a unit: how many of that a cost stands for. */
static inline double profile_count(double cost_s) {
    return cost_s * (1e9 / NS_PER_COUNT);
}

/* These give NAN for what an imported profile does not know. */
static inline double known_cpu_s(const struct profile *profile, double seconds) {
    return profile->run.unit ? NAN : seconds;
}

static inline double known_wall_s(const struct profile *profile, double seconds) {
    return profile_is_imported(profile) ? NAN : seconds;
}

static inline double known_kernel_s(const struct profile *profile, double seconds) {
    return profile_is_imported(profile) && !(profile->run.flags & RUN_SAMPLES_KERNEL) ? NAN : seconds;
}

/* Half the 95% interval of a time that rests on so many of the run's samples. */
double profile_error_s(const struct profile *profile, double seconds, uint64_t samples);

/* In a function's own code, or for 0 overall. 0 unless both were counted, and often enough. */
double instructions_per_cycle(const struct profile *profile, uint32_t function);

/* Checks that the ids are sound and that the times add up. */
bool profile_validate(const struct profile *profile, struct error *error);
