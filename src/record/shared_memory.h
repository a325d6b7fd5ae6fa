/* Memory that the program maps too, by opening /proc/PID/fd/FD. */
#pragma once
#include <stddef.h>

/* Maps its first `mapped_size` bytes. NULL, with errno, on failure; the caller closes *fd either way. */
void *shared_memory_create(const char *name, size_t size, size_t mapped_size, int *fd);
