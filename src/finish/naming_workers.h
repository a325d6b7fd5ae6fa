/* Runs the jobs where a crash or an endless loop costs only that job. */
#pragma once
#include "finish/naming.h"

enum { MAX_NAMING_SECONDS = 120 };

void naming_workers_run(struct naming_jobs *jobs, struct impatience impatience);

/* Takes a worker's result, which is empty if it failed. False if the job is to be tried again, without debug
 * info. */
bool naming_job_conclude(struct naming_job *job, struct span encoded, bool is_hurried);
