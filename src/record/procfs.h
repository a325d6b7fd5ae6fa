/* What can be learnt about a live process from outside. Everything fails quietly once it has gone. */
#pragma once
#include "base/cursor.h"

#include <sys/types.h>

/* An executable mapping, as the kernel reports it. */
struct mapping {
    uint64_t start, size, file_offset;
    const char *path;
    struct span build_id; /* the kernel gives either this or the inode */
    uint64_t device, inode, inode_generation;
};

/* False in a pid namespace that kept its parent's /proc, where our pids would name other processes. */
bool procfs_is_ours(void);

/* Opens /proc/PID/`name`, if it is a regular file. */
int procfs_open(pid_t pid, const char *name);
void procfs_each_code_mapping(pid_t pid, void (*visit)(void *context, const struct mapping *), void *context);
/* The pid as the process itself sees it. */
pid_t procfs_own_pid(pid_t pid);
/* The letter that `ps` shows; 0 if it is gone. */
char procfs_state(pid_t pid);
/* For the caller to free; NULL once the process has begun to exit. */
char *procfs_name_if_living(pid_t pid);
/* The scheduler's count of a thread's time on a CPU; 0 if unknown. */
uint64_t procfs_thread_cpu_ns(pid_t pid, pid_t tid);
uint64_t procfs_own_peak_bytes(void);
/* In a time namespace: what to add to the kernel's monotonic clock to get ours. It may wrap. */
uint64_t procfs_clock_offset_ns(void);

/* Returns how many bytes could be read. The process is not stopped. */
size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size);
