/* Reads a running program's memory so that it cannot tell: only pages that are present, and none of a device.
 */
#pragma once
#include "base/memory.h"

#include <sys/types.h>

struct memory_area {
    uint64_t start, end; /* the start comes first, as the key for sorting */
    bool is_mapped, may_be_read, is_writable;
};

struct live_pages *live_pages_create(void);
void live_pages_destroy(struct live_pages *pages);

/* For one replay. `since_ns` is when the process began to run its program. */
void live_pages_open(struct live_pages *pages, pid_t pid, pid_t tid, uint64_t since_ns);
void live_pages_close(struct live_pages *pages);

struct memory_area live_pages_area(struct live_pages *pages, uint64_t address);
/* Whether the page is the process's own, as a file's is once it has been written to. */
bool live_pages_are_private(struct live_pages *pages, uint64_t address);
/* Within one page. */
bool live_pages_read(struct live_pages *pages, uint64_t address, void *bytes, size_t size);
