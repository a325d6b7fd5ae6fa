/* A helper process in whyslow's process group, which does two things that whyslow cannot do for itself.
 *
 * It tells a signal sent to the whole group, which the program has had too, from one sent to whyslow alone:
 * nothing in the signal says which it was, but only the first kind also reaches the witness.
 * And while whyslow has stopped along with the program, it wakes whyslow if the program runs again. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct witness {
    pid_t pid;
    int fd;
    int question_count;
};

/* Signals are blocked already. Without a witness, every answer is no. */
void witness_start(struct witness *witness);
void witness_stop(struct witness *witness);

bool witness_also_got(struct witness *witness, int signal_number);
/* 0 ends the watch. */
void witness_watch_stopped(struct witness *witness, pid_t program);
