/* A small second process. If whyslow is killed while it has a thread suspended, this lets that thread go on.
 */
#pragma once
#include "base/windows/win32.h"

#define GUARDIAN_OPTION "--guardian"

struct guardian_desk {
    HANDLE recorder;
    DWORD held_thread; /* 0 for none */
};

struct guardian {
    HANDLE process; /* NULL if it could not be started */
    struct guardian_desk *desk;
};

void guardian_start(struct guardian *guardian);
void guardian_stop(struct guardian *guardian);

/* Just before a thread is suspended; and with 0, just after it is resumed. */
static inline void guardian_mind(const struct guardian *guardian, DWORD thread_id) {
    if (guardian->desk)
        __atomic_store_n(&guardian->desk->held_thread, thread_id, __ATOMIC_SEQ_CST);
}

/* Returns its exit status. */
int guardian_main(const char *argument);
