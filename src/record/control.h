/* Pauses and resumes a recording from outside.
 *
 * The recorder holds a lock on its capture's first byte, which tells others its pid, and one on the second
 * while it is not paused. Requests are signals with a value of ours, since all others are meant for the
 * program. */
#pragma once
#include "base/error.h"

#include <signal.h>
#include <sys/types.h>

#define CONTROL_SIGNAL SIGRTMAX
enum control_request { CONTROL_NONE, CONTROL_PAUSE = 0x77735031, CONTROL_RESUME, CONTROL_STOP };

/* The recorder's side. */
void control_announce(int capture_fd, bool is_paused);
void control_withdraw(int capture_fd);

enum recording_state { RECORDING_OVER, RECORDING_PAUSED, RECORDING_ON };
enum recording_state control_state(int capture_fd);
bool control_tell(pid_t recorder, enum control_request request);
/* Does not wait. False if there is no recorder to tell. */
bool control_post(int capture_fd, enum control_request request);
/* Whether some recorder is writing that capture. */
bool control_has_recorder(const char *capture_path);
/* Returns once the recorder has done it. */
bool control_send(const char *capture_path, enum control_request request, struct error *error);
