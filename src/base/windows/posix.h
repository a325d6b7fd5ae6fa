/* The few POSIX and GNU names that the shared code uses and MinGW lacks. The build includes this first in
 * every file. posix.c also replaces open, write, mkstemp and isatty, which Windows' C library gets wrong for
 * us. */
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define O_CLOEXEC O_NOINHERIT
#define O_NOCTTY 0
#define O_NOFOLLOW 0
#define O_NONBLOCK 0
#define EDQUOT ENOSPC

/* MinGW's own draw a warning at each use. */
#undef isnan
#undef isfinite
#undef isinf
#define isnan __builtin_isnan
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#undef OVERFLOW

/* It moves the file's position. */
ptrdiff_t pread(int fd, void *bytes, size_t size, int64_t offset);
void qsort_r(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
             void *context);
void *memmem(const void *whole, size_t whole_size, const void *part, size_t part_size);
char *strsep(char **rest, const char *separators);
char *strcasestr(const char *whole, const char *part);
/* Of a signal as Linux numbers them, since only captures from there have any. */
const char *strsignal(int number);
/* `resolved` has to be NULL. */
char *realpath(const char *path, char *resolved);
