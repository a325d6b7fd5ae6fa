/* What works on this machine for this user, found by trying it. */
#pragma once
#include "base/error.h"

struct check {
    const char *subject;
    bool works;
    struct error detail; /* how well it works, or why not and the remedy */
};

struct checkup {
    ARRAY(struct check) checks;
    const char *best_engine; /* NULL if none works */
};

void checkup_run(struct checkup *checkup);
