#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void close_fd(int *fd) {
    int cause = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = cause;
}

int open_regular_at(int folder_fd, const char *path) {
    struct stat status;
    if (fstatat(folder_fd, path, &status, 0))
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    return openat(folder_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int open_regular(const char *path) {
    return open_regular_at(AT_FDCWD, path);
}

bool read_all(int fd, size_t limit, struct buffer *contents) {
    while (limit) {
        ARRAY_RESERVE(*contents, contents->count + 4096);
        ssize_t got =
            read(fd, contents->items + contents->count, LESSER(limit, contents->capacity - contents->count));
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
        ssize_t written = write(fd, span.bytes, span.size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        span = span_from(span, (uint64_t)written);
    }
    return true;
}

int memory_file(struct span contents) {
    int fd = memfd_create("whyslow", MFD_CLOEXEC);
    if (fd >= 0 && !write_all(fd, contents))
        close_fd(&fd);
    return fd;
}

static uintptr_t page_size;

static void replace_missing_page(int number, siginfo_t *details, void *context) {
    (void)context;
    char *page = (char *)details->si_addr - (uintptr_t)details->si_addr % page_size;
    if (details->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void survive_truncated_mappings(void) {
    if (page_size)
        return;
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = replace_missing_page, .sa_flags = SA_SIGINFO},
              NULL);
}

struct span map_file(int fd) {
    struct stat status;
    if (fstat(fd, &status) || status.st_size <= 0 || (uint64_t)status.st_size > SIZE_MAX / 2)
        return (struct span){0};
    survive_truncated_mappings();
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    return bytes == MAP_FAILED ? (struct span){0} : (struct span){bytes, (size_t)status.st_size};
}

void unmap_file(struct span *mapped) {
    if (mapped->bytes)
        munmap((void *)mapped->bytes, mapped->size);
    *mapped = (struct span){0};
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? copy_text_part(path, slash == path ? 1 : (size_t)(slash - path)) : copy_text(".");
}

char *path_resolve(const char *folder, const char *path) {
    AUTO_FREE char *joined =
        folder && *folder && *path != '/' ? format_text("%s/%s", folder, path) : copy_text(path);
    struct buffer resolved = {0};
    if (*joined == '/')
        buffer_byte(&resolved, '/');
    size_t fixed = resolved.count; /* the root, or leading ".." parts, which nothing cancels */
    char *rest = joined;
    for (const char *part; (part = strsep(&rest, "/"));) {
        bool goes_up = !strcmp(part, "..");
        if (!*part || !strcmp(part, "."))
            continue;
        if (goes_up && resolved.count > fixed) {
            while (resolved.count > fixed && resolved.items[--resolved.count] != '/')
                continue;
            continue;
        }
        if (resolved.count && resolved.items[resolved.count - 1] != '/')
            buffer_byte(&resolved, '/');
        buffer_append(&resolved, part);
        if (goes_up)
            fixed = resolved.count;
    }
    return buffer_release_text(&resolved);
}

bool is_same_file(const char *one, const char *other) {
    struct stat first, second;
    return !stat(one, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *own_cache_folder(void) {
    const char *setting = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool is_set = setting && *setting == '/';
    struct stat status;
    if (!is_set && (!home || stat(home, &status) || status.st_uid != geteuid()))
        return NULL;
    AUTO_FREE char *caches = is_set ? copy_text(setting) : format_text("%s/.cache", home);
    char *folder = format_text("%s/whyslow", caches);
    mkdir(caches, 0700);
    mkdir(folder, 0700);
    return folder;
}
