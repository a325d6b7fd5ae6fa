/* The registers of a thread that ptrace has stopped, and the system call that it is in. Each kind of
 * processor has a file. */
#pragma once
#include "record/recorder.h"

/* AArch64 puts the result in place of the first argument, and does not tell what that was. */
#define UNKNOWN_ARGUMENT UINT64_MAX

struct stopped_call {
    int64_t number; /* negative if it is in none */
    int64_t result;
    uint64_t arguments[6];
};

/* Fills in the sample's processor and registers. False if the thread has died. */
bool stopped_call_read(pid_t tid, struct raw_sample *sample, struct stopped_call *call);
/* Has the call made again. With `yields_to_handler`, where the kernel can, not if a signal handler runs
 * first. */
void stopped_call_repeat(pid_t tid, const struct stopped_call *call, bool yields_to_handler);
