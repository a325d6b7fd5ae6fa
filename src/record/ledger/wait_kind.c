#include "record/ledger/wait_kind.h"

#include "record/system_calls.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool blocked_call_parse(const char *text, struct blocked_call *call) {
    char *rest;
    *call = (struct blocked_call){strtoll(text, &rest, 10)};
    if (rest == text)
        return false;
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    call->stack_pointer = strtoull(rest, &rest, 16);
    call->program_counter = strtoull(rest, &rest, 16);
    return true;
}

static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static enum thread_state kind_by_descriptor(const struct thread *thread, uint64_t fd) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (pid_t)thread->lane.tid, (int)fd);
    /* The link's text, unlike the file, cannot hang on a dead server. */
    char target[32] = "";
    if (readlink(path, target, sizeof target - 1) < 0)
        return STATE_BLOCKED;
    if (!strncmp(target, "anon_inode:[timerfd]", sizeof target))
        return STATE_SLEEP;
    if (*target != '/')
        return STATE_STREAM;
    struct statx facts;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &facts))
        return STATE_FILE;
    return S_ISFIFO(facts.stx_mode) || S_ISCHR(facts.stx_mode) ? STATE_STREAM : STATE_FILE;
}

/* pthread_join waits on a shared futex, for the other thread's id to be cleared. */
static bool is_join(const struct tasks *tasks, const struct thread *thread, const struct blocked_call *call) {
    enum { PRIVATE = 128 };
    pid_t tid = (pid_t)call->arguments[2];
    const struct thread *other = map_pointer(&tasks->threads, (uint64_t)tid);
    if (call->arguments[1] & PRIVATE || tid <= 2)
        return false;
    return other ? other->process == thread->process : !tgkill(thread->process->pid, tid, 0);
}

enum thread_state wait_kind(const struct tasks *tasks, const struct thread *thread, const struct arch *arch,
                            const struct blocked_call *call) {
    static const struct {
        enum thread_state state;
        const char *names;
    } kinds[] = {
        {STATE_SLEEP, "nanosleep clock_nanosleep clock_nanosleep_time64 pause rt_sigsuspend rt_sigtimedwait"},
        {STATE_LOCK, "futex_waitv futex_wait semop semtimedop flock fcntl fcntl64"},
        {STATE_JOIN, "wait4 waitid waitpid vfork clone clone3"},
        {STATE_STREAM,
         "accept accept4 connect recvfrom recvmsg recvmmsg sendto sendmsg sendmmsg socketcall epoll_wait "
         "epoll_pwait epoll_pwait2 msgrcv msgsnd mq_timedreceive mq_timedsend"},
        {STATE_FILE,
         "open openat openat2 creat close fsync fdatasync sync syncfs sync_file_range msync stat lstat fstat "
         "newfstatat statx access faccessat faccessat2 getdents64 readlink readlinkat rename renameat "
         "renameat2 unlink unlinkat mkdir mkdirat rmdir truncate ftruncate fallocate readahead fadvise64 "
         "copy_file_range io_getevents io_pgetevents execve execveat"},
        {STATE_PAGING, "mmap mmap2 munmap mremap mprotect madvise brk mlock mlock2 mlockall"},
    };
    if (call->number < 0) {
        char letter = procfs_state((pid_t)thread->lane.tid);
        return letter == 'T' || letter == 't' ? STATE_STOPPED : STATE_PAGING;
    }
    const char *name = system_call_name(arch, call->number);
    if (!name)
        return STATE_BLOCKED;
    if (is_among(name, "futex futex_time64"))
        return is_join(tasks, thread, call) ? STATE_JOIN : STATE_LOCK;
    if (is_among(
            name,
            "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 sendfile splice tee"))
        return kind_by_descriptor(thread, call->arguments[0]);
    if (is_among(name, "poll ppoll ppoll_time64"))
        return (uint32_t)call->arguments[1] ? STATE_STREAM : STATE_SLEEP;
    if (is_among(name, "select _newselect pselect6 pselect6_time64"))
        return (uint32_t)call->arguments[0] ? STATE_STREAM : STATE_SLEEP;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_among(name, kinds[i].names))
            return kinds[i].state;
    return STATE_BLOCKED;
}
