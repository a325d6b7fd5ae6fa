/* The program's processes and threads, kept up to date from an engine's events, which come in order of time.
 */
#pragma once
#include "record/address_space.h"
#include "record/later_read.h"

struct process {
    pid_t pid;
    size_t thread_count;
    struct code_regions regions;
    struct recorded_module *generated;
    const struct arch *arch; /* of its first binary */
    bool is_loading;         /* it has begun an exec, and has not yet been seen in the new program */
    uint64_t written_layout; /* the id under which the regions were last written; 0 after a change */
    uint64_t reread_at_ns;
};

struct thread {
    struct process *process;
    struct lane_record lane;
    struct lane_end_record end; /* its time is 0 while the thread lives */
    char name[16];
    struct stack_memo memo;
    struct later_reader *later_reader;
};

struct tasks {
    struct module_table *modules;
    struct later_reads *later_reads;
    uint64_t start_ns, lane_count;
    struct map processes, threads;
    /* A thread's last records may come after its exit, so it is kept for a while. */
    ARRAY(struct thread *) exited;
};

/* Finds the thread, or adds it if its beginning was missed. */
struct thread *tasks_thread(struct tasks *tasks, uint64_t time_ns, pid_t pid, pid_t tid);

void tasks_on_fork(struct tasks *tasks, uint64_t time_ns, pid_t pid, pid_t tid, pid_t parent_pid,
                   pid_t parent_tid);
void tasks_on_exec(struct tasks *tasks, uint64_t time_ns, pid_t pid, const char *name);
void tasks_on_rename(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_on_map(struct tasks *tasks, struct process *process, const struct mapping *mapping);
void tasks_on_exit(struct tasks *tasks, uint64_t time_ns, struct thread *thread);
/* Adds a thread's whole time on one CPU. `tail_ns` of it came after its last full period there. */
void tasks_on_cpu_time(struct tasks *tasks, pid_t tid, uint64_t cpu_ns, uint64_t tail_ns);

/* For when events may have been missed: takes the mappings from /proc instead. */
void tasks_reread_mappings(struct tasks *tasks, struct process *process);
void tasks_reread_all(struct tasks *tasks);

/* Ends the lanes of threads that exited well before `time_ns`. */
void tasks_retire(struct tasks *tasks, uint64_t time_ns);
/* Ends every lane. Returns how many processes were still running. */
size_t tasks_end(struct tasks *tasks, uint64_t time_ns);
