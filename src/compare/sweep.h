/* One program under several settings. It refers to the text of their series. */
#pragma once
#include "compare/ratio.h"
#include "compare/remarks.h"
#include "compare/scaling.h"
#include "compare/trials.h"

struct setting {
    const char *value;
    size_t threads; /* asked for; 0 if something else is swept */
    size_t threads_seen;
    bool is_obeyed;
    double cpu_s;
};

struct swept_time {
    struct ratio time;          /* against the base setting's; NAN where the stage was not seen */
    double speedup, efficiency; /* the latter is NAN unless threads are swept */
    bool is_as_good;            /* not known to be slower than the fastest */
};

/* The whole run, or a stage. */
struct swept_row {
    const char *name;
    struct swept_time *times; /* by setting */
    size_t best;              /* the fastest; of thread counts, the lowest that is as good */
    enum scaling_limit limit;
    size_t limited_at; /* a setting */
    char *evidence;
};

struct sweep {
    const char *variable;     /* NULL for threads */
    struct setting *settings; /* in the order asked */
    size_t count;
    size_t base; /* the fewest threads, or the first */
    size_t rounds;
    enum trials_end end;
    bool is_confined;
    ARRAY(struct swept_row) rows; /* the whole run, and then the longest stages first */
    struct remarks warnings;
};

/* Gives the trials all that they need of a sweep, whose variable, settings and count are filled in. */
void sweep_prepare(struct sweep *sweep, char **words, struct trials *trials);
/* Once they have run. */
void sweep_conclude(struct sweep *sweep, const struct trials *trials);
void sweep_deinit(struct sweep *sweep, struct trials *trials);

/* No setting is known to be slower than another. */
bool is_all_alike(const struct sweep *sweep, const struct swept_row *row);

/* The answer in a sentence or two, for the caller to free. */
char *sweep_answer(const struct sweep *sweep);

/* For sweep_conclude. */
void judge_obedience(struct sweep *sweep, const struct trials *trials);
