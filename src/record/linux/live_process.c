#include "record/live_process.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size) {
    if (address > UINTPTR_MAX)
        return 0;
    struct iovec here = {bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

bool process_write(pid_t pid, uint64_t address, const void *bytes, size_t size) {
    struct iovec from = {(void *)bytes, size},
                 to = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_writev(pid, &from, 1, &to, 1, 0) == (ssize_t)size;
}

bool thread_is_gone(pid_t pid, pid_t tid) {
    return syscall(SYS_tgkill, pid, tid, 0) && errno == ESRCH;
}

bool process_is_of_other_user(pid_t pid) {
    AUTO_FREE char *path = format_text("/proc/%d", pid);
    struct stat status;
    return !stat(path, &status) && status.st_uid && status.st_uid != geteuid();
}
