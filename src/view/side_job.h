/* Work that may take long, done in a process of its own so that the server keeps answering. All zeroes is
 * idle. */
#pragma once
#include "base/buffer.h"

#include <sys/types.h>

struct side_job {
    pid_t pid; /* 0 while idle */
    int result_fd;
    uint64_t started_ns;
};

/* The work sees our memory as it is now. Whatever it returns, its result comes back. */
typedef bool side_work(void *context, struct buffer *result);
bool side_job_start(struct side_job *job, side_work *work, void *context);

enum side_outcome { SIDE_PENDING, SIDE_DONE, SIDE_FAILED };
/* Does not wait. Unless it is pending, it is idle again. */
enum side_outcome side_job_collect(struct side_job *job, struct buffer *result);
void side_job_cancel(struct side_job *job);
