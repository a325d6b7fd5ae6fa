/* The program's processes and threads, kept up to date from events that come in order of time. */
#pragma once
#include "record/address_space.h"
#include "record/later_read.h"
#include "record/ledger/watcher.h"

struct process {
    pid_t pid;
    size_t thread_count, living_count;
    struct code_regions regions;
    struct recorded_module *generated;
    const struct arch *arch; /* of its first binary */
    bool is_loading;         /* it has begun an exec, and has not yet been seen in the new program */
    uint64_t executed_at_ns;
    uint64_t written_layout; /* the id under which the regions were last written; 0 after a change */
    uint64_t peak_bytes;     /* resident, as the gauges last read it */
    /* See mappings.h. */
    uint64_t reread_at_ns, reread_cost_ns, mappings_hash;
    bool has_stale_mappings;
    struct map stack_owners; /* see stack_owners.h */
    struct python_process python;
};

/* The pause engine's part of a thread. */
struct pause_state {
    struct scheduler_counts counts_when_asked;
    uint64_t asked_at_ns, cpu_ns, rest_ns, resting_until_ns, bytes_done;
    size_t copy_size;
};

struct thread {
    struct process *process;
    struct lane_record lane;
    struct lane_end_record end;
    bool has_ended, may_have_spawned;
    bool was_reported; /* its birth, by the engine */
    uint64_t ended_at_ns, sampled_ns;
    uint64_t waited_at, stack_top; /* addresses, as of its latest wait for a thread */
    uint64_t last_heard_ns;        /* when its agent said that it was about to end */
    char name[16];
    struct stack_memo memo;
    struct later_reader *later_reader;
    struct watch watch;
    struct pause_state pause;
    struct python_thread python;
    struct calls_memo python_memo;
};

struct tasks {
    struct module_table *modules;
    struct later_reads *later_reads;
    const struct run_clock *clock;
    struct watcher watcher;
    bool has_task_events, has_mapping_events; /* from the engine */
    pid_t first_pid;
    uint64_t lane_count;
    struct map processes, threads;
    /* A thread's last records may come after its exit, so it is kept for a while. */
    ARRAY(struct thread *) exited;
    /* Optional: a process's maps, for the caller to free, where /proc would be too late. */
    char *(*coming_mappings)(void *context, pid_t pid);
    void *coming_context;
    /* Optional: told of each binary that a process maps. */
    void (*on_module)(void *context, pid_t pid, const struct recorded_module *module, uint64_t bias);
    void *module_context;
};

/* Finds the thread, or adds it if its beginning was missed. */
struct thread *tasks_thread(struct tasks *tasks, uint64_t time_ns, pid_t pid, pid_t tid);
const struct arch *process_arch(struct tasks *tasks, struct process *process);
void tasks_write_lane(struct tasks *tasks, struct thread *thread, const char *name);

void tasks_on_fork(struct tasks *tasks, uint64_t time_ns, pid_t pid, pid_t tid, pid_t parent_pid,
                   pid_t parent_tid);
void tasks_on_exec(struct tasks *tasks, uint64_t time_ns, pid_t pid, const char *name);
void tasks_on_rename(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_on_map(struct tasks *tasks, struct process *process, const struct mapping *mapping);
void tasks_on_exit(struct tasks *tasks, uint64_t time_ns, struct thread *thread);
/* Adds a thread's whole time on one CPU. `tail_ns` of it came after its last full period there. */
void tasks_on_cpu_time(struct tasks *tasks, pid_t tid, uint64_t cpu_ns, uint64_t tail_ns);

/* Writes every sample that is being held back. */
void tasks_stop_reading(struct tasks *tasks);
/* Ends the lanes of threads that exited well before `time_ns`. */
void tasks_retire(struct tasks *tasks, uint64_t time_ns);
/* Ends every lane. Returns how many processes were still running. */
size_t tasks_end(struct tasks *tasks, uint64_t time_ns);
