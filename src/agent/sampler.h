/* Samples each thread on a timer of its own CPU time, which the kernel checks at each tick.
 *
 * The signal is the one that glibc keeps for cancelling threads. glibc lets no program block, catch or reset
 * it, so SIGPROF and every mask stay the program's own. The kernel sends it only as the thread returns to
 * user mode, so it interrupts no call. The handler has a stack of its own, since a coroutine's may be too
 * small. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void sampler_start_process(void);
/* From now on all of the process's time is sampled here, and each sample has Python frames. Once a thread
 * gets a pacer's signals, those take the samples of its user time. */
void sampler_start_for_python(void);
bool sampler_is_for_python(void);
/* A stack for the handler; NULL if none is needed, or to be had. The creator of a thread gets it, because
 * many new threads that all map memory hold each other up. */
char *sampler_take_stack(void);
void sampler_return_stack(char *stack);
void sampler_free_spare_stacks(void);
/* The thread's own stack lies in the `size` bytes below `top`. */
void sampler_start_thread(char *handler_stack, uintptr_t top, size_t size);
/* A pacer's signals that are blocked, and so waiting, would outlast an exec and kill the next program. The
 * result is for sampler_after_failed_exec. */
bool sampler_before_exec(void);
void sampler_after_failed_exec(bool was_ignoring);
void sampler_restart_after_fork(void);
void sampler_stop_thread(void);
