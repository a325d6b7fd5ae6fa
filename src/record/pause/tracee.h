/* A thread that is traced for one sample only. Between samples nobody traces it, so its signals, a debugger
 * and LeakSanitizer all work as usual, and if the recorder is killed the kernel lets the thread go. */
#pragma once
#include "record/recorder.h"

/* Asks the thread to stop. False, with errno, if it may not be traced. */
bool tracee_interrupt(pid_t tid);
/* An exec by another thread ends a traced first thread, and changes the caller's id, with no word to us. */
bool tracee_is_still_ours(pid_t tid);

enum mending_kind {
    MENDING_NONE,
    MENDING_REPEATS,     /* the stop cut short a call that can simply be made again */
    MENDING_IMPOSSIBLE,  /* it may have cut short a transfer that cannot */
    MENDING_FAILED_CALL, /* it has made a wait fail, which cannot be repeated */
    MENDING_LOST_PRIVILEGES,
};

struct mending {
    enum mending_kind kind;
    uint64_t bytes_done;
};

/* For a thread that has stopped with that wait code: gives its registers, and undoes what the stop did to a
 * system call. False if it has died. */
bool tracee_examine(pid_t tid, int code, struct raw_sample *sample, struct mending *mending);
void tracee_release(pid_t tid, int code);
