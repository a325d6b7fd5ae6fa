#include "base/file.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char path_separators[] = "/";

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

static void catch_bus_errors(void) {
    page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = replace_missing_page, .sa_flags = SA_SIGINFO},
              NULL);
}

void survive_truncated_mappings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);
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

uint64_t file_modified_ns(int fd) {
    struct stat status;
    return fstat(fd, &status) ? 0 : timespec_ns(status.st_mtim);
}

bool is_folder(const char *path) {
    struct stat status;
    errno = ENOTDIR;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool make_folder(const char *path) {
    return !mkdir(path, 0777);
}

bool find_in_tree(const char *folder, size_t most, bool (*accepts)(const void *context, const char *path),
                  const void *context) {
    FTS *tree = fts_open((char *[]){(char *)folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    bool is_found = false;
    const FTSENT *entry;
    for (size_t count = 0; tree && !is_found && count < most && (entry = fts_read(tree)); count++)
        is_found = entry->fts_level && accepts(context, entry->fts_path);
    if (tree)
        fts_close(tree);
    return is_found;
}

/* Renaming over a file makes ext4 write the new one out and free the old, which can take long enough to lose
 * samples. An exchange does not, and the old one is freed only when it is closed. */
bool replace_file(const char *from, const char *to, int *earlier_fd) {
    *earlier_fd = open_regular(to);
    if (*earlier_fd < 0 || renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE))
        return !rename(from, to);
    unlink(from);
    return true;
}

struct file_identity identity_of_file(const char *path, int fd) {
    struct stat status;
    if (path ? stat(path, &status) : fstat(fd, &status))
        return (struct file_identity){0};
    return (struct file_identity){status.st_dev, status.st_ino, true, S_ISREG(status.st_mode)};
}

const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int open_scratch_file(void) {
    AUTO_FREE char *path = format_text("%s/whyslow-XXXXXX", temporary_folder());
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    return fd;
}

char *make_scratch_folder(void) {
    AUTO_FREE char *path = format_text("%s/whyslow-XXXXXX", temporary_folder());
    return mkdtemp(path) ? copy_text(path) : NULL;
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
