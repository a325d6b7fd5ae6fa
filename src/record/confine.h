/* For --cpus. */
#pragma once
#include "base/error.h"

#include <sys/types.h>

/* Leaves the process that many of its CPUs: on different cores, as far as there are some, and the fastest. */
bool confine_to_cpus(pid_t pid, size_t count, struct error *error);
