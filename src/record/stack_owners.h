/* Finds out whom a thread works for. A job mostly refers to something on the stack of the thread that waits
 * for it, so that address turns up in the worker's registers or frames. It is only a hint: it may be stale.
 */
#pragma once
#include "record/recorder.h"

/* The thread is blocked, with that stack. */
void stack_owners_note(struct thread *thread, const struct unwound_stack *stack);
/* The lane of the other thread whose wait is nearest to an address in the sample; 0 for none. */
uint32_t stack_owners_find(const struct tasks *tasks, const struct thread *thread,
                           const struct raw_sample *raw, size_t used);
