/* The runs of one command, each reduced to what a comparison needs. They share their functions, stacks and
 * stages. Item 0 of those arrays stands for none. */
#pragma once
#include "compare/thread_use.h"
#include "symbols/locate.h"

struct series_function {
    const char *name;
    const char *module; /* without its version; "" for a program, whose name tells nothing */
    const char *host;   /* for stripped code: the named function that it runs under, or "" */
    enum function_kind kind;
    uint64_t build;          /* tells builds of its module apart */
    uint64_t address, shape; /* of its code, and a hash of its instructions. 0 if unknown, or only inlined */
    bool has_lines, is_startup;
};

struct series_node {
    uint32_t parent, function; /* the parent is an earlier node */
    uint32_t is_inlined;
};

struct series_stage {
    const char *name;
    enum stage_source source;
    uint32_t function; /* that it is named after, if it is sampled */
    uint32_t parent;
    bool is_remainder;
    size_t runs;
    struct thread_use use; /* summed over those */
};

/* The runs that have something, however often each has it. */
struct run_tally {
    size_t count, latest; /* the latter from 1 */
};

struct series_finding {
    enum cause cause;
    uint32_t function;
    const char *cause_name, *headline;
    struct run_tally runs;
    double share; /* summed over those */
};

struct node_time {
    uint32_t node;
    double cpu_s; /* its own */
};

struct stage_time {
    uint32_t stage;
    double wall_s, elapsed_s; /* summed over threads, and not */
    double variance, device_s;
};

/* A kernel's, or a total whose name no kernel can have. */
struct device_time {
    const char *name;
    double seconds, variance;
    bool is_total, is_partial; /* the latter if some commands have no times */
};

/* The main thread's time is divided by its states, which come first. */
enum { PART_OTHER_THREADS = STATE_COUNT, PART_COUNT };

struct series_run {
    double wall_s, wall_variance; /* NAN if it is unknown */
    double cpu_s, sample_s;
    double part_s[PART_COUNT];
    size_t working_threads;
    ARRAY(struct node_time) nodes;
    ARRAY(struct stage_time) stages;
    ARRAY(struct device_time) device_times;
};

struct series_warning {
    const char *kind, *message;
    struct run_tally runs;
};

struct series {
    const char *file; /* if it is one capture */
    /* Of the latest run: */
    const char *command, *program, *host, *engine, *unit;
    uint64_t cpu_count, period_ns, cache_bytes;
    size_t part_count;   /* 1 unless it is merged */
    double whole_stacks; /* negative if they are as some other tool gave them */
    bool is_imported, has_exit_status;
    bool is_exact;   /* counted, and the same in every run */
    bool is_damaged; /* or cut short */
    int64_t exit_status;
    const char *wait_places[STATE_COUNT]; /* the function in which the main thread waited most, or NULL */

    ARRAY(struct series_run) runs;
    ARRAY(struct series_function) functions;
    ARRAY(struct series_node) nodes;
    ARRAY(struct series_stage) stages; /* the first has the whole run's `use` */
    ARRAY(struct series_finding) findings;
    ARRAY(struct series_warning) warnings;
    struct map function_ids, node_ids, stage_ids;
    struct strings strings;
};

/* All zeroes is an empty series. The error goes after the capture's name. */
bool series_add(struct series *series, const struct capture *capture, const struct search_paths *paths,
                struct error *error);
void series_deinit(struct series *series);

/* The usual number over its runs. */
size_t series_working_threads(const struct series *series);
/* Each stage's time in each of the first `count` runs, stage after stage. The caller frees it. */
double *series_stage_times(const struct series *series, size_t count, bool sums_threads);
