/* Reads the Python frames of a thread that is blocked or paused, from outside its process. */
#pragma once
#include "record/python/stacks.h"

/* Whether its running time has Python frames too. Otherwise its waits get none either. */
static inline bool python_is_followed(const struct python_stacks *stacks, const struct process *process) {
    return process->python.binary && (stacks->is_read_from_outside || process->python.stamp);
}

/* A quick look, before unwinding: whether the thread may be inside the interpreter. */
bool python_may_be_running(const struct process *process, uint64_t program_counter, struct span stack);
/* NULL if its thread state is not found. The result lasts until the next call of either of these. */
const struct python_stack *python_read_outside(struct python_stacks *stacks, struct thread *thread,
                                               uint64_t stack_pointer);
/* If the futex is the GIL's: sets the wait's state, and who holds the GIL. */
void python_examine_lock(struct python_stacks *stacks, struct thread *thread, uint64_t futex,
                         struct sample *wait);
