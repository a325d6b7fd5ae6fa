/* What a thread is doing. The numbers are stored in captures. */
#pragma once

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
    STATE_COUNT,
};
