/* A thread's stack, read from the live process as the unwinder asks for it. */
#pragma once
#include "unwind/stack_memory.h"

#include <sys/types.h>

struct live_stack {
    struct stack_memory memory;
    pid_t tid;
};

/* They share one buffer, so only one is usable at a time. */
struct live_stack live_stack_of(pid_t tid);
