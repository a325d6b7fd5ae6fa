/* What mpirun, srun and the like tell each process that they start. */
#pragma once
#include "base/error.h"

struct launcher_place {
    bool is_known;
    uint64_t rank, rank_count; /* the latter is 0 if it is unknown */
};

struct launcher_place find_launcher_place(void);

/* Fills in %r, %h, %p, %q{NAME} and %%. NULL on failure; otherwise for the caller to free. */
char *expand_output_pattern(const char *pattern, struct launcher_place place, uint64_t pid,
                            struct error *error);
