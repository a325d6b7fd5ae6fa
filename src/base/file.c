#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { LARGEST_TRANSFER = 1 << 30 };

void close_fd(int *fd) {
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

bool read_all(int fd, size_t limit, struct buffer *contents) {
    while (limit) {
        ARRAY_RESERVE(*contents, contents->count + 4096);
        ssize_t got =
            read(fd, contents->items + contents->count,
                 (unsigned)LESSER(LESSER(limit, LARGEST_TRANSFER), contents->capacity - contents->count));
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0;
        contents->count += (size_t)got;
        limit -= (size_t)got;
    }
    return true;
}

char *read_system_text(const char *path_format, ...) {
    AUTO_BUFFER path = {0};
    va_list values;
    va_start(values, path_format);
    buffer_format_list(&path, path_format, values);
    va_end(values);

    AUTO_CLOSE int fd = open(buffer_text(&path), O_RDONLY | O_CLOEXEC);
    AUTO_BUFFER contents = {0};
    return fd >= 0 && read_all(fd, (size_t)64 << 20, &contents) ? buffer_release_text(&contents) : NULL;
}

long long read_system_number(const char *path, long long otherwise) {
    char *text = read_system_text("%s", path), *end = text;
    long long number = text ? strtoll(text, &end, 10) : 0;
    bool parsed = end != text;
    free(text);
    return parsed ? number : otherwise;
}

bool write_all(int fd, struct span span) {
    while (span.size) {
        ssize_t written = write(fd, span.bytes, (unsigned)LESSER(span.size, LARGEST_TRANSFER));
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        span = span_from(span, (uint64_t)written);
    }
    return true;
}

bool is_same_file(const char *one, const char *other) {
    return is_same_identity(identity_of_file(one, -1), identity_of_file(other, -1));
}
