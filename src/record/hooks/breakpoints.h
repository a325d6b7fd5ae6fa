/* The processor's breakpoints, as perf events on every thread of a process. New threads and forks inherit
 * them, and an exec sheds them. They change no memory, send no signal, and vanish with our descriptors. */
#pragma once
#include "record/perf/ring.h"

#include <sys/types.h>

enum { MOST_BREAKPOINTS = 4 };

struct breakpoint_hit {
    uint64_t time_ns, address, stack_pointer;
    uint64_t stack_word; /* 0 if it could not be read */
    pid_t pid, tid;
    size_t breakpoint;
};

struct breakpoint {
    uint64_t address, hit_count;
    ARRAY(int) fds;
};

struct hit_ring {
    int cpu, fd;
    struct ring ring;
};

struct breakpoints {
    struct breakpoint items[MOST_BREAKPOINTS];
    size_t count;
    ARRAY(struct hit_ring) rings;
    ARRAY(int) marker_fds; /* see set_thread_apart */
};

/* On this thread. It is ten times as much in some virtual machines as in others. 0 if it cannot be told. */
uint64_t measure_hit_cost_ns(void);
/* With the addresses filled in. `ready_fd` is an epoll set, to be woken when hits pile up. Returns NULL, or
 * else why not. */
const char *breakpoints_arm(struct breakpoints *breakpoints, pid_t pid, int ready_fd);
/* The hits before that time, oldest first. Returns how many. */
size_t breakpoints_drain(struct breakpoints *breakpoints, uint64_t until_ns,
                         void (*visit)(void *context, const struct breakpoint_hit *hit), void *context);
void breakpoints_stop(const struct breakpoints *breakpoints);
/* Once stopped and drained: whether the kernel has counted as many hits as we have read. */
bool breakpoint_lost_nothing(const struct breakpoint *breakpoint);
void breakpoint_remove(struct breakpoint *breakpoint);
void breakpoints_close(struct breakpoints *breakpoints);
