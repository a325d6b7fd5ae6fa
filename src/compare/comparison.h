/* Two series side by side. It refers to their text. */
#pragma once
#include "base/figure.h"
#include "compare/matching.h"
#include "compare/ratio.h"
#include "compare/remarks.h"
#include "compare/trials.h"

struct compared {
    const char *name;
    const char *before_name; /* the same, unless it is stripped code or a timer that has moved */
    const char *host;        /* as in a series_function */
    struct match match;
    struct ratio time;    /* a stage's wall time on all threads, or a function's CPU time with its callees */
    struct ratio self;    /* a function's, with that of callees that cannot be compared */
    bool is_routine;      /* too plain to show unless asked for, as the startup code is */
    struct ratio elapsed; /* a stage's, in which any thread was in it */
    const char *parent;   /* the name of the stage around it, or NULL */
    double device_s[SIDE_COUNT]; /* of what a stage queued, in a mean run */
};

struct compared_rows {
    struct compared *items; /* those that say most about the change first */
    size_t count, capacity;
};

struct finding_change {
    const struct series_finding *finding;
    enum side side; /* the one that has it */
    const char *function;
    double share;
};

struct comparison {
    const struct series *sides;
    size_t rounds; /* 1 for two captures */
    enum trials_end end;
    bool is_unrelated;
    struct ratio wall, cpu;
    struct ratio parts[PART_COUNT];
    struct matching function_matching;
    struct compared_rows stages, functions;
    struct compared_rows kernels, device_totals; /* by their time on the device, or in compiling */
    ARRAY(struct finding_change) findings;
    struct remarks explanations, warnings;
};

/* Of --fail-above. */
struct gate {
    bool is_set;
    double limit; /* as a fraction */
    bool is_tripped;
    bool is_undecided; /* the runs were interrupted, or a capture is damaged */
};

/* Uses the first `rounds` runs of each side. `risk` is the chance of any false alarm, in all rows together.
 */
void comparison_init(const struct series sides[SIDE_COUNT], size_t rounds, double risk, enum trials_end end,
                     struct comparison *comparison);
void comparison_deinit(struct comparison *comparison);

/* Just the wall times, as a comparison at that risk has them. */
struct ratio compare_wall_times(const struct series *before, const struct series *after, size_t rounds,
                                double risk);

/* The wall time, or if an import lacks that the CPU time. */
static inline const struct ratio *comparison_headline(const struct comparison *comparison) {
    return isnan(comparison->wall.value) ? &comparison->cpu : &comparison->wall;
}

/* In seconds, or in an import's unit. */
struct figure compared_figure(const struct comparison *comparison, double seconds);
/* As "10.2% longer" or "3.1 times as fast". */
struct figure change_figure(double ratio);
/* The answer in a sentence, for the caller to free. */
char *comparison_answer(const struct comparison *comparison);
/* How it was measured, likewise. */
char *comparison_method(const struct comparison *comparison);
/* Then the time of a function with its callees means something else on each side. */
bool stacks_differ(const struct series sides[SIDE_COUNT]);
const char *part_name(size_t part);
const char *part_words(size_t part);

/* For comparison_init. */
void compare_kernels(struct comparison *comparison, double risk);
void explain_devices(struct comparison *comparison);
void explain_comparison(struct comparison *comparison);
void warn_of_comparison(struct comparison *comparison);
