/* What a blocked thread is waiting for. */
#pragma once
#include "record/tasks.h"

/* As /proc/PID/task/TID/syscall gives it. */
struct blocked_call {
    int64_t number;
    uint64_t arguments[6], stack_pointer, program_counter;
};

/* False if the thread is running. */
bool blocked_call_parse(const char *text, struct blocked_call *call);
enum thread_state wait_kind(const struct tasks *tasks, const struct thread *thread, const struct arch *arch,
                            const struct blocked_call *call);
