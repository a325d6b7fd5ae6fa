/* What the recorder keeps of Python with each module, process and thread. */
#pragma once
#include "python/runtime.h"

struct python_binary {
    enum python_build build;
    struct python python; /* with the file's own addresses */
    uint64_t loop_start, loop_size;
};

struct python_process {
    const struct python_binary *binary; /* NULL unless it has a readable interpreter */
    uint64_t bias, code_start, code_end;
    struct python opened;          /* its runtime is 0 until it has been asked for its offsets */
    uint64_t stamp_address, stamp; /* while its agent samples it; see agent/python.c */
};

struct python_thread {
    uint64_t thread_state; /* as it was last found */
    bool is_sure;          /* that it is this thread's */
    bool is_sampled_by_agent;
    uint32_t doubted_depth;      /* from so many frames up */
    uint8_t doubts_collection;   /* for so many more samples */
    uint64_t perf_sampled_at_ns; /* before the agent was known to */
};
