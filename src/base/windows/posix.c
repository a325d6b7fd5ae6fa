#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "base/windows/win32.h"

#include <io.h>
#define WHYSLOW_UNMARKED_
#include <whyslow.h>

enum { LARGEST_CONSOLE_WRITE = 16 << 10 };

ptrdiff_t pread(int fd, void *bytes, size_t size, int64_t offset) {
    return _lseeki64(fd, offset, SEEK_SET) < 0 ? -1 : read(fd, bytes, (unsigned)size);
}

struct comparer {
    int (*compare)(const void *, const void *, void *);
    void *context;
};

static int compare_with(void *comparer, const void *left, const void *right) {
    const struct comparer *given = comparer;
    return given->compare(left, right, given->context);
}

void qsort_r(void *items, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
             void *context) {
    qsort_s(items, count, size, compare_with, &(struct comparer){compare, context});
}

void *memmem(const void *whole, size_t whole_size, const void *part, size_t part_size) {
    const char *at = whole, *end = at + whole_size;
    for (; part_size && (size_t)(end - at) >= part_size; at++) {
        at = memchr(at, *(const char *)part, (size_t)(end - at) - part_size + 1);
        if (!at || !memcmp(at, part, part_size))
            return (void *)at;
    }
    return part_size ? NULL : (void *)whole;
}

char *strsep(char **rest, const char *separators) {
    char *part = *rest, *end = part ? strpbrk(part, separators) : NULL;
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = 0;
    return part;
}

char *strcasestr(const char *whole, const char *part) {
    for (size_t length = strlen(part); strncasecmp(whole, part, length) != 0; whole++)
        if (!*whole)
            return NULL;
    return (char *)whole;
}

const char *strsignal(int number) {
    static const char *const names[] = {"",        "SIGHUP",  "SIGINT",  "SIGQUIT", "SIGILL",  "SIGTRAP",
                                        "SIGABRT", "SIGBUS",  "SIGFPE",  "SIGKILL", "SIGUSR1", "SIGSEGV",
                                        "SIGUSR2", "SIGPIPE", "SIGALRM", "SIGTERM"};
    return number > 0 && (size_t)number < COUNT_OF(names) ? names[number] : "of Linux";
}

char *realpath(const char *path, char *resolved) {
    (void)resolved;
    AUTO_FREE wchar_t *wide = wide_text(path);
    AUTO_HANDLE file = CreateFileW(wide, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                                   OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    return file == INVALID_HANDLE_VALUE ? NULL : path_of_handle(file);
}

/* Always binary, never inherited, and no obstacle to others who rename or delete the file. */
int open(const char *path, int flags, ...) {
    AUTO_FREE wchar_t *wide = wide_text(path);
    DWORD access = flags & O_RDWR     ? GENERIC_READ | GENERIC_WRITE
                   : flags & O_WRONLY ? GENERIC_WRITE
                                      : GENERIC_READ;
    DWORD creation = !(flags & O_CREAT) ? OPEN_EXISTING
                     : flags & O_EXCL   ? CREATE_NEW
                     : flags & O_TRUNC  ? CREATE_ALWAYS
                                        : OPEN_ALWAYS;
    HANDLE file = CreateFileW(
        wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, creation,
        flags & O_TEMPORARY ? FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE : FILE_ATTRIBUTE_NORMAL,
        NULL);
    if (file == INVALID_HANDLE_VALUE) {
        take_last_error();
        int cause = errno;
        errno = cause == EACCES && is_folder(path) ? EISDIR : cause;
        return -1;
    }
    int fd = _open_osfhandle((intptr_t)file, O_NOINHERIT);
    if (fd < 0)
        CloseHandle(file);
    return fd;
}

int mkstemp(char *pattern) {
    size_t length = strlen(pattern);
    for (uint64_t state = now_ns();;) {
        snprintf(pattern + length - 6, 7, "%06x", (unsigned)random_below(&state, 1 << 24));
        int fd = open(pattern, O_RDWR | O_CREAT | O_EXCL);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
}

/* The C library takes NUL for a terminal too. */
int isatty(int fd) {
    return GetConsoleMode(handle_of_fd(fd), &(DWORD){0}) != 0;
}

/* The console is the program's too, so its code page is left alone, and its mode is put back. */
static int write_to_console(HANDLE console, DWORD mode, const char *bytes, unsigned size) {
    unsigned taken = LESSER(size, LARGEST_CONSOLE_WRITE);
    for (int back = 0; back < 3 && taken < size && (bytes[taken] & 0xc0) == 0x80; back++)
        taken--;
    AUTO_FREE wchar_t *wide = NEW_ARRAY(wchar_t, taken);
    int count = MultiByteToWideChar(CP_UTF8, 0, bytes, (int)taken, wide, (int)taken);
    SetConsoleMode(console, mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    bool is_written = WriteConsoleW(console, wide, (DWORD)count, &(DWORD){0}, NULL);
    take_last_error();
    SetConsoleMode(console, mode);
    return is_written ? (int)taken : -1;
}

int write(int fd, const void *bytes, unsigned size) {
    HANDLE file = handle_of_fd(fd);
    DWORD mode, written;
    if (fd <= 2 && GetConsoleMode(file, &mode))
        return write_to_console(file, mode, bytes, size);
    if (WriteFile(file, bytes, size, &written, NULL))
        return (int)written;
    take_last_error();
    return -1;
}

/* A thread's CPU time moves only at ticks, and so its wall time stands in for it. */
int clock_gettime(clockid_t clock, struct timespec *time) {
    FILETIME now, unused, kernel, user;
    uint64_t ns = 0;
    if (clock == CLOCK_REALTIME) {
        GetSystemTimePreciseAsFileTime(&now);
        ns = filetime_unix_ns(now);
    } else if (clock != CLOCK_PROCESS_CPUTIME_ID) {
        ns = whyslow_now_ns();
    } else if (GetProcessTimes(GetCurrentProcess(), &now, &unused, &kernel, &user)) {
        ns = filetime_ns(kernel) + filetime_ns(user);
    }
    *time = ns_timespec(ns);
    return 0;
}
