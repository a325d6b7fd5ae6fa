/* Preloaded into whyslow, it fails the allocation or the write whose number is in FAIL_ALLOCATION or
 * FAIL_WRITE. With a number of 0 it tells how many there were. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size),
    *__libc_realloc(void *old, size_t size);

enum kind { NEITHER, ALLOCATION, WRITE };
static enum kind chosen;
static long failing, count;

__attribute__((constructor)) static void choose(void) {
    const char *allocation = getenv("FAIL_ALLOCATION"),
               *number = allocation ? allocation : getenv("FAIL_WRITE");
    if (number && !strcmp(program_invocation_short_name, "whyslow")) {
        failing = strtol(number, NULL, 10);
        chosen = allocation ? ALLOCATION : WRITE;
    }
}

__attribute__((destructor)) static void tell(void) {
    if (chosen && !failing)
        fprintf(stderr, "there were %ld\n", count);
}

static bool fails(enum kind kind, int cause) {
    if (kind != chosen || __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) != failing)
        return false;
    errno = cause;
    return true;
}

void *malloc(size_t size) {
    return fails(ALLOCATION, ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size) {
    return fails(ALLOCATION, ENOMEM) ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size) {
    return fails(ALLOCATION, ENOMEM) ? NULL : __libc_realloc(ptr, size);
}

ssize_t write(int fd, const void *buf, size_t n) {
    struct stat file;
    return fd > STDERR_FILENO && !fstat(fd, &file) && S_ISREG(file.st_mode) && fails(WRITE, ENOSPC)
               ? -1
               : syscall(SYS_write, fd, buf, n);
}
