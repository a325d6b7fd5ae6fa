/* What elfutils' configure would find on MinGW. whyslow hands libelf its files in memory, so the calls for descriptors and
 * mappings only have to fail. */
#pragma once
#define _SEARCH_PRIVATE
#define HAVE_ERROR_H 1
#define HAVE_FALLTHROUGH 1
#define HAVE_GCC_STRUCT 1
#define HAVE_STDATOMIC_H 1
#define HAVE_DECL_MEMPCPY 1
#define PACKAGE_VERSION "for whyslow"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#define bswap_16 __builtin_bswap16
#define bswap_32 __builtin_bswap32
#define bswap_64 __builtin_bswap64
#define htobe64 __builtin_bswap64
#define be64toh __builtin_bswap64
#define dgettext(domain, text) (text)
#define rawmemchr(bytes, byte) memchr(bytes, byte, (size_t)-1 / 2)
#define roundup(size, unit) (((size) + (unit)-1) / (unit) * (unit))

#define error(...) ((void)0) /* before an abort */
#define MAP_FAILED ((void *)-1)
#define mmap(...) MAP_FAILED
#define munmap(...) ((void)0)
#define pread(...) (errno = ENOSYS, -1)
#define pwrite(...) (errno = ENOSYS, -1)
#define fcntl(...) (errno = EBADF, -1)
#define sysconf(name) 4096
#define realpath(...) NULL

static inline char *stpcpy(char *to, const char *from) {
    return strcpy(to, from) + strlen(from);
}

/* MinGW's trees are not balanced, so this does without recursion. */
static inline void tdestroy(void *root, void (*release)(void *)) {
    for (node_t *node = root, *next; node; node = next) {
        if ((next = node->llink)) {
            node->llink = next->rlink;
            next->rlink = node;
        } else {
            next = node->rlink;
            release(node->key);
            free(node);
        }
    }
}

#include <eu-config.h>
