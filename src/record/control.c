#include "record/control.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { LISTENING_BYTE, RECORDING_BYTE, PATIENCE_MS = 10000 };

static void set_lock(int fd, off_t byte, bool is_held) {
    fcntl(fd, F_SETLK, &(struct flock){.l_type = is_held ? F_WRLCK : F_UNLCK, .l_start = byte, .l_len = 1});
}

/* 0 if nobody holds it. */
static pid_t holder_of(int fd, off_t byte) {
    struct flock lock = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    return fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

void control_announce(int capture_fd, bool is_paused) {
    set_lock(capture_fd, RECORDING_BYTE, !is_paused);
    set_lock(capture_fd, LISTENING_BYTE, true);
}

void control_withdraw(int capture_fd) {
    set_lock(capture_fd, RECORDING_BYTE, false);
    set_lock(capture_fd, LISTENING_BYTE, false);
}

enum recording_state control_state(int capture_fd) {
    return holder_of(capture_fd, RECORDING_BYTE)   ? RECORDING_ON
           : holder_of(capture_fd, LISTENING_BYTE) ? RECORDING_PAUSED
                                                   : RECORDING_OVER;
}

bool control_tell(pid_t recorder, enum control_request request) {
    return recorder > 0 && !sigqueue(recorder, CONTROL_SIGNAL, (union sigval){.sival_int = (int)request});
}

bool control_post(int capture_fd, enum control_request request) {
    pid_t recorder = holder_of(capture_fd, LISTENING_BYTE);
    return control_tell(recorder, request);
}

bool control_has_recorder(const char *capture_path) {
    AUTO_CLOSE int fd = open_regular(capture_path);
    return fd >= 0 && holder_of(fd, LISTENING_BYTE) > 0;
}

bool control_send(const char *capture_path, enum control_request request, struct error *error) {
    AUTO_CLOSE int fd = open_regular(capture_path);
    pid_t recorder = fd < 0 ? 0 : holder_of(fd, LISTENING_BYTE);
    if (recorder <= 0)
        return FAIL(error,
                    "nothing is recording to %s. Give the FILE of a `whyslow record` that is still running.",
                    capture_path);
    if (!control_tell(recorder, request))
        return FAIL(error, "cannot reach the recorder of %s: %s. Be the user who started it.", capture_path,
                    strerror(errno));
    for (int waited_ms = 0; holder_of(fd, LISTENING_BYTE) == recorder; waited_ms++) {
        if (request != CONTROL_STOP &&
            (holder_of(fd, RECORDING_BYTE) == recorder) == (request == CONTROL_RESUME))
            break;
        if (waited_ms == PATIENCE_MS && request != CONTROL_STOP)
            return FAIL(error, "the recorder of %s does not answer. If it is stopped, let it continue.",
                        capture_path);
        usleep(1000);
    }
    return true;
}
