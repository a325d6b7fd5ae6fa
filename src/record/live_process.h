/* Another process, as either system shows it. */
#pragma once
#include "base/memory.h"

#include <sys/types.h>

/* Returns how many bytes could be read. The process is not stopped. */
size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size);
bool process_write(pid_t pid, uint64_t address, const void *bytes, size_t size);

bool thread_is_gone(pid_t pid, pid_t tid);
/* Whether its user may not open what we share. */
bool process_is_of_other_user(pid_t pid);
