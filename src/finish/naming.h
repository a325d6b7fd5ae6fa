/* Names modules, each in a worker of its own. Debug info that crashes libdw, or keeps it
 * busy for ever, then costs only that module's lines. */
#pragma once
#include "symbols/symbolizer.h"

struct naming_job {
    struct naming_request request;
    struct module_names names; /* before: the addresses, in any order. After: the result. */
    struct map hits;           /* user-mode samples, by address */
    uint64_t self_samples;
};

struct naming_jobs {
    struct naming_job *items;
    size_t count, capacity;
};

/* Asked now and then. After a yes, the rest is named quickly, from symbols alone. */
struct impatience {
    bool (*has_run_out)(void *context);
    void *context;
};

void naming_job_add_frame(struct naming_job *job, struct frame frame);
/* Once every job has its hits. */
void naming_jobs_share_listings(struct naming_jobs *jobs);
void naming_jobs_run(struct naming_jobs *jobs, struct impatience impatience);
void naming_jobs_deinit(struct naming_jobs *jobs);
