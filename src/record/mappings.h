/* Keeps a process's mappings up to date where no engine reports them, by reading /proc again and again. */
#pragma once
#include "record/tasks.h"

/* Why they are in doubt. The graver the reason, the more time may go into reading. */
enum doubt_level { DOUBT_ROUTINE, DOUBT_ODD_STACK, DOUBT_UNKNOWN_CODE };

/* True if they have changed. */
bool mappings_refresh(struct tasks *tasks, struct process *process, enum doubt_level level);
/* Whatever it costs. */
bool mappings_reread(struct tasks *tasks, struct process *process);
void mappings_reread_all(struct tasks *tasks);
