#include "record/pause/tracee.h"

#include "base/text.h"
#include "record/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/user.h>

/* The kernel's own: make the call again, unless a signal handler runs first; and make it again in any case.
 */
enum { RESTART_UNLESS_HANDLED = 514, RESTART_ALWAYS = 513 };
enum { USER_CODE_32 = 0x23, PAGE = 4096 };

bool tracee_interrupt(pid_t tid) {
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL))
        return false;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return true;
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
    struct cursor pieces = cursor_over(
        (struct span){bytes, process_read(tid, address, bytes, LESSER(count, 1024) * 2 * arch->word_size)});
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
            (is_vector ? size_of_vector(tid, arch, arguments[1], arguments[2]) : arguments[2]) ||
        !stat_descriptor(tid, arguments[0], &status))
        return MENDING_NONE;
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

static struct mending mend_call(pid_t tid, const struct arch *arch, const struct registers *known,
                                struct user_regs_struct *registers) {
    const char *name = system_call_name(arch, (int64_t)registers->orig_rax);
    int64_t result = arch->word_size == 8 ? (int64_t)registers->rax : (int32_t)registers->rax;
    uint64_t arguments[6];
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = known->value[arch->system_call_arguments[i]];
    enum mending_kind mending =
        name && result > 0 ? judge_transfer(tid, arch, name, result, arguments) : MENDING_NONE;
    if (name && starts_with(name, "execve") && !result && has_lost_privileges(tid))
        return (struct mending){MENDING_LOST_PRIVILEGES};
    /* epoll_wait and its kind fail at any stop. They had only just begun, since the thread was running. */
    bool was_interrupted = result == -EINTR && name && strcmp(name, "close") != 0;
    if (was_interrupted || mending == MENDING_REPEATS) {
        registers->rax = (uint64_t) - (was_interrupted ? RESTART_UNLESS_HANDLED : RESTART_ALWAYS);
        ptrace(PTRACE_SETREGS, tid, NULL, registers);
    }
    return (struct mending){mending, (uint64_t)result};
}

bool tracee_examine(pid_t tid, int code, struct raw_sample *sample, struct mending *mending) {
    struct user_regs_struct at;
    *mending = (struct mending){MENDING_NONE};
    if (ptrace(PTRACE_GETREGS, tid, NULL, &at))
        return false;
    const uint64_t by_perf_number[] = {at.rax, at.rbx, at.rcx, at.rdx,       at.rsi, at.rdi,
                                       at.rbp, at.rsp, at.rip, [16] = at.r8, at.r9,  at.r10,
                                       at.r11, at.r12, at.r13, at.r14,       at.r15};
    const struct arch *arch = sample->arch = arch_of_host(at.cs == USER_CODE_32 ? 4 : 8);
    for (unsigned number = 0; number < arch->register_count; number++)
        register_set(&sample->registers, number, arch_word(arch, by_perf_number[arch->perf_number[number]]));
    sample->system_call = (int32_t)at.orig_rax;
    sample->knows_system_call = true;
    sample->state = sample->system_call >= 0 ? STATE_KERNEL : STATE_USER;
    if (sample->system_call >= 0 && is_our_stop(code))
        *mending = mend_call(tid, arch, &sample->registers, &at);
    return true;
}
