#include "record/pause/tracee.h"

#include "base/text.h"
#include "record/pause/stopped_call.h"
#include "record/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { PAGE = 4096 };

bool tracee_interrupt(pid_t tid) {
    int refusal = ptrace(PTRACE_SEIZE, tid, NULL, NULL) ? errno : 0;
    /* It may be ours already: a thread that is seized in exec comes out of it under another id. */
    bool is_asked = !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    errno = refusal;
    return is_asked || !refusal;
}

bool tracee_is_still_ours(pid_t tid) {
    return !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) || errno != ESRCH;
}

static bool is_our_stop(int code) {
    return code == (SIGTRAP | PTRACE_EVENT_STOP << 8);
}

void tracee_release(pid_t tid, int code) {
    ptrace(PTRACE_DETACH, tid, NULL, (long)(code >> 8 ? 0 : code));
}

static bool stat_descriptor(pid_t tid, uint64_t fd, struct stat *status) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, (int)fd);
    return !stat(path, status);
}

/* /dev/zero, /dev/full, /dev/random and /dev/urandom: endless, and stopping at a page when a signal comes. */
static bool is_endless_device(const struct stat *status) {
    unsigned number = minor(status->st_rdev);
    return S_ISCHR(status->st_mode) && major(status->st_rdev) == 1 &&
           (number == 5 || (number >= 7 && number <= 9));
}

static uint64_t size_of_vector(pid_t tid, const struct arch *arch, uint64_t address, uint64_t count) {
    static uint8_t bytes[16 << 10];
    struct cursor pieces = cursor_over((struct span){
        bytes, process_read(tid, address, bytes, (size_t)LESSER(count, 1024) * 2 * arch->word_size)});
    uint64_t size = 0;
    while (cursor_take(&pieces, arch->word_size).size)
        size += cursor_unsigned(&pieces, arch->word_size);
    return size;
}

/* With no offsets to go by, a copy between files is taken as cut short if it ended on a page. */
static enum mending_kind judge_copy(int64_t result, uint64_t wanted) {
    return (uint64_t)result < wanted && result % PAGE == 0 ? MENDING_IMPOSSIBLE : MENDING_NONE;
}

static enum mending_kind judge_transfer(pid_t tid, const struct arch *arch, const char *name, int64_t result,
                                        const uint64_t arguments[6]) {
    enum { WAIT_FOR_ALL = 0x100 };
    if (!strcmp(name, "getrandom"))
        return (uint64_t)result < arguments[1] && result % PAGE == 0 ? MENDING_REPEATS : MENDING_NONE;
    if (starts_with(name, "sendfile"))
        return judge_copy(result, arguments[3]);
    if (!strcmp(name, "copy_file_range") || !strcmp(name, "splice"))
        return judge_copy(result, arguments[4]);
    bool is_vector = strstr(name, "readv") || strstr(name, "writev");
    bool is_read = !strcmp(name, "read") || !strcmp(name, "pread64") || starts_with(name, "readv") ||
                   starts_with(name, "preadv");
    bool waits_for_all = starts_with(name, "write") || starts_with(name, "pwritev") ||
                         !strcmp(name, "sendto") ||
                         (!strcmp(name, "recvfrom") && arguments[3] & WAIT_FOR_ALL);
    struct stat status;
    if (!(is_read || waits_for_all) ||
        (uint64_t)result >=
            (is_vector ? size_of_vector(tid, arch, arguments[1], arguments[2]) : arguments[2]))
        return MENDING_NONE;
    if (!stat_descriptor(tid, arguments[0], &status))
        return waits_for_all && arguments[0] == UNKNOWN_ARGUMENT ? MENDING_IMPOSSIBLE : MENDING_NONE;
    if (is_endless_device(&status))
        return MENDING_REPEATS;
    return waits_for_all && !S_ISREG(status.st_mode) ? MENDING_IMPOSSIBLE : MENDING_NONE;
}

/* The kernel grants no privileges to a program that is traced while it starts. */
static bool has_lost_privileges(pid_t tid) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/exe", tid);
    return geteuid() && !stat(path, &status) && status.st_mode & (S_ISUID | S_ISGID);
}

static struct mending mend_call(pid_t tid, const struct arch *arch, const struct stopped_call *call) {
    const char *name = system_call_name(arch, call->number);
    enum mending_kind mending = name && call->result > 0
                                    ? judge_transfer(tid, arch, name, call->result, call->arguments)
                                    : MENDING_NONE;
    if (name && starts_with(name, "execve") && !call->result && has_lost_privileges(tid))
        return (struct mending){MENDING_LOST_PRIVILEGES};
    /* epoll_wait and its kind fail at any stop. They had only just begun, since the thread was running. */
    bool was_interrupted = call->result == -EINTR && name && strcmp(name, "close") != 0;
    if ((was_interrupted || mending == MENDING_REPEATS) && arch->id == ARCH_AARCH64 &&
        call->arguments[0] == UNKNOWN_ARGUMENT)
        return (struct mending){was_interrupted ? MENDING_FAILED_CALL : MENDING_IMPOSSIBLE};
    if (was_interrupted || mending == MENDING_REPEATS)
        stopped_call_repeat(tid, call, was_interrupted);
    return (struct mending){mending, (uint64_t)call->result};
}

bool tracee_examine(pid_t tid, int code, struct raw_sample *sample, struct mending *mending) {
    struct stopped_call call;
    *mending = (struct mending){MENDING_NONE};
    if (!stopped_call_read(tid, sample, &call))
        return false;
    sample->system_call = (int32_t)call.number;
    sample->knows_system_call = true;
    sample->state = call.number >= 0 ? STATE_KERNEL : STATE_USER;
    if (call.number >= 0 && is_our_stop(code))
        *mending = mend_call(tid, sample->arch, &call);
    return true;
}
