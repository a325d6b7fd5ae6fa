/* What a thread is doing. The numbers are stored in captures. */
#pragma once
#include <stdbool.h>

enum thread_state {
    STATE_USER,
    STATE_KERNEL,
    STATE_RUNNABLE,
    /* From here on it is blocked. */
    STATE_BLOCKED,
    STATE_SLEEP,
    STATE_LOCK,
    STATE_JOIN,
    STATE_FILE,
    STATE_STREAM, /* a pipe, a socket, a terminal, or a set of such */
    STATE_PAGING,
    STATE_STOPPED,
    STATE_GIL, /* Python's global interpreter lock */
    /* Windows does not tell what a handle is of. */
    STATE_OBJECT,   /* an event, a mutex, a thread or the like */
    STATE_TRANSFER, /* a file, a pipe, a socket or a console */
    STATE_COUNT,
};

/* Mostly it is another thread that ends such a wait. */
static inline bool is_wait_for_thread(unsigned state) {
    return state == STATE_LOCK || state == STATE_JOIN || state == STATE_OBJECT;
}
