/* What can be learnt about a live process from outside. Everything fails quietly once it has gone. */
#pragma once
#include "base/cursor.h"
#include "record/live_process.h"

/* An executable mapping, as the kernel reports it. */
struct mapping {
    uint64_t start, size, file_offset;
    const char *path;
    struct span build_id; /* the kernel gives either this or the inode */
    uint64_t device, inode, inode_generation;
};

/* False in a pid namespace that kept its parent's /proc, where our pids would name other processes. */
bool procfs_is_ours(void);

/* The number after the first `name` in such a file's text, which may be NULL; 0 if there is none. */
uint64_t procfs_field(const char *text, const char *name);
/* Opens /proc/PID/`name`, if it is a regular file. */
int procfs_open(pid_t pid, const char *name);
/* For the caller to free; NULL if they cannot be read. */
char *procfs_mappings(pid_t pid);
void procfs_each_code_mapping(const char *mappings, void (*visit)(void *context, const struct mapping *),
                              void *context);
/* The pid as the process itself sees it. */
pid_t procfs_own_pid(pid_t pid);
/* The letter that `ps` shows; 0 if it is gone. */
char procfs_state(pid_t pid);
pid_t procfs_thread_group(pid_t tid);

struct task_status {
    char name[16], state;
    pid_t parent;
    bool is_exiting;
    uint64_t minor_faults, major_faults; /* with those of children that have been waited for */
    uint64_t user_ticks, kernel_ticks, start_ticks;
};

/* With a tid of 0, of the whole process. */
bool procfs_status(pid_t pid, pid_t tid, struct task_status *status);
bool procfs_parse_status(char *text, struct task_status *status);

/* For the caller to free; "" if unknown. */
char *procfs_boot_id(void);
uint64_t procfs_own_peak_bytes(void);
/* In a time namespace: what to add to the kernel's monotonic clock to get ours. It may wrap. */
uint64_t procfs_clock_offset_ns(void);
