#include "record/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

void *shared_memory_create(const char *name, size_t size, size_t mapped_size, int *fd) {
    struct rlimit file_size;
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (!getrlimit(RLIMIT_FSIZE, &file_size) && file_size.rlim_cur < size) { /* spares us the signal */
        errno = EFBIG;
        return NULL;
    }
    /* Sealed, so that the program cannot shrink it under us. */
    if (*fd < 0 || ftruncate(*fd, (off_t)size) ||
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return NULL;
    void *mapped = mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}
