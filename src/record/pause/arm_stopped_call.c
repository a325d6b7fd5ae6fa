/* By the time of a stop these kernels have forgotten the call, and have stepped back to one that they will
 * repeat. So it is told by the instruction. */
#include "record/pause/stopped_call.h"

#if defined(__aarch64__) || defined(__arm__)
#include "base/text.h"
#include "machine/arm/arm_flow.h"
#include "record/procfs.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    STATUS = 16,
    WIDE_PC = 32,
    FIRST_ARGUMENT = 17,
    THUMB_BIT = 0x20,
    EPOLL_WAIT = 22,
    EPOLL_WAIT_2 = 441
};

struct register_set {
    struct iovec extent;
    union {
        uint32_t narrow[18];
        uint64_t wide[34];
    };
};

static bool read_set(pid_t tid, struct register_set *set) {
    set->extent = (struct iovec){set->wide, sizeof set->wide};
    return !ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &set->extent);
}

static bool is_narrow(const struct register_set *set) {
    return set->extent.iov_len == sizeof set->narrow;
}

static uint32_t call_size(const struct register_set *set) {
    return is_narrow(set) && set->narrow[STATUS] & THUMB_BIT ? 2 : 4;
}

static bool is_call_at(pid_t tid, const struct register_set *set, uint64_t address) {
    uint32_t word = 0, size = call_size(set);
    process_read(tid, address, &word, size);
    return word == (size == 2 ? 0xdf00 : is_narrow(set) ? 0xef000000 : 0xd4000001);
}

/* AArch64 has overwritten epoll_pwait's first argument. It is plain where there is only one such descriptor.
 */
static uint64_t only_epoll_descriptor(pid_t tid) {
    AUTO_FREE char *path = format_text("/proc/%d/fd", tid);
    DIR *folder = opendir(path);
    uint64_t found = UNKNOWN_ARGUMENT, count = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            !strcmp(target, "anon_inode:[eventpoll]"))
            found = count++ ? UNKNOWN_ARGUMENT : strtoull(entry->d_name, NULL, 10);
    }
    if (folder)
        closedir(folder);
    return found;
}

bool stopped_call_read(pid_t tid, struct raw_sample *sample, struct stopped_call *call) {
    struct register_set set;
    if (!read_set(tid, &set))
        return false;
    const struct arch *arch = sample->arch = arch_of_host(is_narrow(&set) ? 4 : 8);
    for (unsigned number = 0; number < arch->register_count; number++)
        register_set(&sample->registers, number, is_narrow(&set) ? set.narrow[number] : set.wide[number]);
    const uint64_t *values = sample->registers.value, here = values[arch->program_counter];
    bool has_returned = is_call_at(tid, &set, here - call_size(&set));
    *call = (struct stopped_call){
        has_returned || is_call_at(tid, &set, here) ? (int32_t)values[arch->system_call_number] : -1,
        !has_returned     ? 0
        : is_narrow(&set) ? (int32_t)values[0]
                          : (int64_t)values[0],
        {0}};
    memcpy(call->arguments, values, sizeof call->arguments);
    call->arguments[0] = is_narrow(&set) ? set.narrow[FIRST_ARGUMENT] : UNKNOWN_ARGUMENT;
    if (!is_narrow(&set) && call->result == -EINTR &&
        (call->number == EPOLL_WAIT || call->number == EPOLL_WAIT_2))
        call->arguments[0] = only_epoll_descriptor(tid);
    return true;
}

void stopped_call_repeat(pid_t tid, const struct stopped_call *call, bool yields_to_handler) {
    struct register_set set;
    (void)yields_to_handler;
    if (!read_set(tid, &set))
        return;
    if (is_narrow(&set)) {
        set.narrow[0] = (uint32_t)call->arguments[0];
        set.narrow[ARM_PC] -= call_size(&set);
    } else {
        set.wide[0] = call->arguments[0];
        set.wide[WIDE_PC] -= call_size(&set);
    }
    ptrace(PTRACE_SETREGSET, tid, (long)NT_PRSTATUS, &set.extent);
}
#endif
