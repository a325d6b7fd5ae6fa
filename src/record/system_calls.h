/* Linux's system calls, by number. */
#pragma once
#include "unwind/unwinder.h"

enum { NO_SYSTEM_CALL = -1, UNKNOWN_SYSTEM_CALL = -2 };

/* NULL if the headers at build time did not have it. */
const char *system_call_name(const struct arch *arch, int64_t number);

/* The one that the innermost frame has just made. A sample's registers do not say, but its code mostly does.
 */
int64_t system_call_before(const struct unwound_stack *stack);
/* The same for ARM processors. The frame has a module. */
int64_t system_call_in_registers(const struct unwound_frame *frame, const struct registers *registers);
