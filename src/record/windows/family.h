/* The program's processes and threads. Nothing reports them short of a debugger, which the program could
 * tell, so they are searched for, within a fixed share of the recorder's time. */
#pragma once
#include "record/recorder.h"
#include "record/windows/cpu_meter.h"
#include "record/windows/program.h"

/* Both begin with what the shared code sees, and recorder->tasks holds them by that. */
struct member_process {
    struct process shared;
    HANDLE handle;
    char *name;
    uint64_t created_unix_ns, searched_at_ns;
    struct map trusted_until_ns;           /* see libraries.h */
    uint64_t counters[COUNTER_KIND_COUNT]; /* as the gauges last read them */
    bool has_ended;
};

struct member_thread {
    struct thread shared;
    HANDLE handle;
    char *name;
    struct estimate estimate;
    uint64_t seen_at_ns;
    /* The sampler's. */
    uint64_t due_ns, active_at_ns, same_since_ns, stopped_at_ns, cpu_when_waiting_ns;
    uint32_t latest_stack, refusals;
    uint64_t environment_block, stack_low, stack_high, stack_trusted_until_ns;
};

struct family {
    struct recorder *recorder;
    const struct program *program;
    struct cpu_meter meter;
    ARRAY(struct member_process *) processes;
    ARRAY(struct member_thread *) living;
    struct map passed_over; /* ids of processes that cannot be followed */
    uint64_t processes_due_ns, threads_due_ns;
    uint64_t process_count, ended_cpu_ns, uncharged_ns;
    size_t narrow_count, forbidden_count;
};

static inline struct member_process *process_of(const struct member_thread *thread) {
    return (struct member_process *)thread->shared.process;
}

bool family_init(struct recorder *recorder, const struct program *program, struct family *family,
                 struct error *error);
void family_deinit(struct family *family);

/* Does nothing until it is time, unless `is_urgent`. */
void family_search(struct family *family, bool is_urgent);
/* If it has ended, closes its ledger and takes it out of `living`. */
bool family_notice_end(struct family *family, struct member_thread *thread);
void family_read_name(struct family *family, struct member_thread *thread);
/* Closes every ledger for now. */
void family_pause(struct family *family, uint64_t time_ns);
void family_resume(struct family *family);
/* Forgets threads that ended well before `time_ns`. */
void family_retire(struct family *family, uint64_t time_ns);
/* Ends every lane, and writes notes on what was missed. Returns all the CPU time that it knows of, or 0. */
uint64_t family_end(struct family *family, uint64_t time_ns, bool is_whole_run);
