/* Records several commands again and again, in rounds, each of which has them all in a random order. */
#pragma once
#include "base/buffer.h"
#include "compare/series.h"

#define DEFAULT_BUDGET_S 30
enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 1000 };

struct words {
    char **items;
    size_t count, capacity;
};

struct contender {
    char *label;              /* for messages, and for a kept capture's name */
    struct words words;       /* the program and its arguments */
    struct words assignments; /* NAME=value */
    size_t cpus;              /* to confine it to; 0 for none */
};

void words_deinit(struct words *words);
void contender_deinit(struct contender *contender);

struct trial_options {
    double budget_s; /* 0 for the default */
    size_t rounds;   /* or else exactly so many */
    bool skips_warm_up, ignores_failure;
    const char *keep_folder;
    struct words recorder_words; /* options for `whyslow record` */
};

enum trials_end { TRIALS_NONE, TRIALS_NARROW, TRIALS_BUDGET, TRIALS_COUNT, TRIALS_INTERRUPTED };

struct trials {
    const struct trial_options *options;
    struct contender *contenders;
    struct series *series; /* one for each */
    size_t count;
    /* How wide the answer still is at that risk, as a fraction. 0 once more rounds would add little. */
    double (*doubt)(const struct trials *trials, double risk);
    /* Optional. It sees the warm-up runs, and may change the contenders. */
    void (*after_warm_up)(struct trials *trials);
    void *context;

    size_t rounds; /* that are complete; a series may have one more run */
    double risk;   /* that belongs to ending where they did */
    enum trials_end end;
    struct buffer error_output; /* the end of a failed command's */
};

/* Ctrl-C is no failure, unless no round is complete. */
bool trials_run(struct trials *trials, struct error *error);

const char *trials_end_name(enum trials_end end);
/* As "12 runs of each in random order, until…", for the caller to free. */
char *trials_words(size_t rounds, enum trials_end end);
