/* One line on stderr that says what is taking long. It shows only on a terminal, and only once the work
 * has taken a noticeable time. */
#pragma once
#include "base/memory.h"

struct progress {
    uint64_t next_ns;
    bool is_shown;
};

struct progress progress_start(void);
PRINTF_LIKE(2, 3) void progress_update(struct progress *progress, const char *format, ...);
void progress_end(struct progress *progress);
