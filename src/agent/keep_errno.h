/* Our libraries leave the program's errno as they find it. */
#pragma once
#include <errno.h>

static inline void restore_errno(const int *saved) {
    errno = *saved;
}
/* Puts it back at the end of the scope. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno_ = errno
