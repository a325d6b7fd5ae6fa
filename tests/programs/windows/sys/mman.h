/* The little of Linux that reasons.c needs, so that it also builds for Windows. */
#pragma once
#include <windows.h>

enum { PROT_READ, PROT_WRITE, MAP_PRIVATE, MAP_ANONYMOUS, MADV_NOHUGEPAGE, MAP_POPULATE = 8 };
typedef DWORD_PTR cpu_set_t;

static inline void *mmap(void *at, size_t size, int access, int flags, int fd, long offset) {
    (void)access, (void)fd, (void)offset;
    void *pages = VirtualAlloc(at, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return flags & MAP_POPULATE ? memset(pages, 0, size) : pages;
}

#define munmap(pages, size) VirtualFree(pages, 0, MEM_RELEASE)
#define madvise(pages, size, advice) ((void)0)
#define CPU_ZERO(set) (*(set) = 0)
#define CPU_SET(cpu, set) (*(set) |= (cpu_set_t)1 << (cpu))
#define CPU_CLR(cpu, set) (*(set) &= ~((cpu_set_t)1 << (cpu)))
#define CPU_ISSET(cpu, set) (*(set) >> (cpu)&1)
#define CPU_SETSIZE 64
#define sched_getaffinity(pid, size, set) GetProcessAffinityMask(GetCurrentProcess(), set, &(cpu_set_t){0})
#define sched_getcpu GetCurrentProcessorNumber
#define sched_setaffinity(pid, size, set) SetThreadAffinityMask(GetCurrentThread(), *(set))
