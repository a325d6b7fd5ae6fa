/* Reads the Python frames of the calling thread, and tells the recorder of each code object once. */
#pragma once
#include "python/frames.h"

#include <stdint.h>

/* Looks for an interpreter among the loaded libraries. */
void python_start(void);
void python_restart_after_fork(void);
/* Around a dlclose, which may unload the interpreter. The result of the first is for the second. */
bool python_before_dlclose(void);
void python_after_dlclose(bool was_guarded);
/* Tells the recorder that it has to sample this process itself again. */
void python_fall_silent(void);

/* Safe in a signal handler. NULL if the process has never had a Python that we can read. */
const struct python_stack *python_read_own_stack(struct python_reader *room, pid_t tid, uint32_t most);
/* Sends a reading of OpenCV's clock with the Python line that took it. False if that is not possible. */
bool python_send_reading(uint64_t time_ns, uint64_t paired_start_ns);
