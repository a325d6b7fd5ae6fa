/* The processes and threads of a perf.data, from its records in order of time. A thread gets a lane only when
 * it is sampled, since a recording of a whole machine lists them all. */
#pragma once
#include "exchange/import/perf/binaries.h"
#include "exchange/import/perf/kernel.h"
#include "exchange/import/perf/stream.h"

struct perf_process {
    uint32_t pid;
    struct code_regions regions;
    const struct arch *arch; /* of its first binary that can be unwound */
    bool is_loading;         /* it has begun an exec, and has not yet been seen in the new program */
};

struct perf_thread {
    struct perf_process *process;
    struct lane_record lane; /* its id is 0 until it is written */
    char name[16];
    struct stack_memo memo;
};

struct perf_tasks {
    struct perf_binaries binaries;
    struct perf_kernel kernel;
    struct map processes, threads;
    uint64_t lane_count;
    const char *first_program; /* the name that the first exec gave; NULL if there was none */
};

/* Takes mappings, names, forks and exits, and ignores other records. False if it is damaged. */
bool perf_tasks_on_record(struct perf_tasks *tasks, struct perf_record record, uint64_t time_ns);
/* Finds or adds it, and gives it a lane. */
struct perf_thread *perf_sampled_thread(struct perf_tasks *tasks, uint32_t pid, uint32_t tid);
void perf_tasks_deinit(struct perf_tasks *tasks);
