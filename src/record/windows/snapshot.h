/* Suspends a thread, copies its registers and its stack, and resumes it. In between, nothing is allocated and
 * no lock is taken. The thread is another process's, so it cannot hold one of ours anyway. */
#pragma once
#include "record/windows/family.h"
#include "record/windows/guardian.h"

struct snapshot {
    uint64_t time_ns;
    uint64_t stopping_ns,
        copying_ns; /* the former includes resuming, and any wait for a CPU, without which it cannot stop */
    struct registers registers;
    struct span stack;  /* until the next snapshot */
    bool was_suspended; /* already, by someone else */
};

/* `room` is LARGEST_STACK bytes. False if the thread is ending. */
bool take_snapshot(struct member_thread *thread, const struct guardian *guardian, uint8_t *room,
                   struct snapshot *snapshot);

enum { LARGEST_STACK = 16 << 20 };
