#include "record/procfs.h"

#include "base/clock.h"
#include "base/file.h"

#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

bool procfs_is_ours(void) {
    static int answer = -1;
    if (answer < 0) {
        char link[32] = "";
        answer = readlink("/proc/self", link, sizeof link - 1) > 0 && strtol(link, NULL, 10) == getpid();
    }
    return answer;
}

static char *read_entry(pid_t pid, const char *name) {
    return procfs_is_ours() ? read_system_text("/proc/%d/%s", pid, name) : NULL;
}

int procfs_open(pid_t pid, const char *name) {
    AUTO_FREE char *path = format_text("/proc/%d/%s", pid, name);
    return procfs_is_ours() ? open_regular(path) : -1;
}

/* Reads a number and the one character after it. */
static uint64_t take_number(char **text, int base) {
    uint64_t number = strtoull(*text, text, base);
    *text += **text != 0;
    return number;
}

void procfs_each_code_mapping(pid_t pid, void (*visit)(void *context, const struct mapping *),
                              void *context) {
    AUTO_FREE char *maps = read_entry(pid, "maps");
    /* start-end rwxp offset major:minor inode path */
    for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping = {.start = take_number(&line, 16)};
        mapping.size = take_number(&line, 16) - mapping.start;
        if (strlen(line) < 5 || line[2] != 'x')
            continue;
        line += 5;
        mapping.file_offset = take_number(&line, 16);
        unsigned major_number = (unsigned)take_number(&line, 16);
        mapping.device = makedev(major_number, (unsigned)take_number(&line, 16));
        mapping.inode = take_number(&line, 10);
        mapping.path = line + strspn(line, " ");
        visit(context, &mapping);
    }
}

pid_t procfs_own_pid(pid_t pid) {
    AUTO_FREE char *status = read_entry(pid, "status");
    char *at = status ? strstr(status, "\nNSpid:") : NULL;
    if (at)
        for (at += strlen("\nNSpid:"); *at == '\t';)
            pid = (pid_t)strtol(at, &at, 10);
    return pid;
}

char procfs_state(pid_t pid) {
    AUTO_FREE char *status = read_entry(pid, "stat");
    const char *after_name = status ? strrchr(status, ')') : NULL;
    if (!after_name || !after_name[1])
        return 0;
    return after_name[2];
}

char *procfs_name_if_living(pid_t pid) {
    enum { PF_EXITING = 4, FIELDS_BEFORE_FLAGS = 5 };
    /* pid (name) state parent group session terminal foreground flags */
    AUTO_FREE char *status = read_entry(pid, "stat");
    char *name = status ? strchr(status, '(') : NULL, *name_end = status ? strrchr(status, ')') : NULL;
    if (!name || !name_end || strlen(name_end) < 4)
        return NULL;
    char *field = name_end + 4;
    for (int i = 0; i < FIELDS_BEFORE_FLAGS; i++)
        take_number(&field, 10);
    return take_number(&field, 10) & PF_EXITING ? NULL
                                                : copy_text_part(name + 1, (size_t)(name_end - name - 1));
}

uint64_t procfs_thread_cpu_ns(pid_t pid, pid_t tid) {
    AUTO_FREE char *name = format_text("task/%d/schedstat", tid);
    AUTO_FREE char *counts = read_entry(pid, name);
    return counts ? strtoull(counts, NULL, 10) : 0;
}

uint64_t procfs_own_peak_bytes(void) {
    AUTO_FREE char *status = read_system_text("/proc/self/status");
    const char *at = status ? strstr(status, "VmHWM:") : NULL;
    return at ? strtoull(at + strlen("VmHWM:"), NULL, 10) << 10 : 0;
}

uint64_t procfs_clock_offset_ns(void) {
    AUTO_FREE char *offsets = read_system_text("/proc/self/timens_offsets");
    char *at = offsets ? strstr(offsets, "monotonic") : NULL;
    if (!at)
        return 0;
    uint64_t seconds = (uint64_t)strtoll(at + strlen("monotonic"), &at, 10);
    return seconds * SECOND + take_number(&at, 10);
}

size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size) {
    if (address > UINTPTR_MAX)
        return 0;
    struct iovec here = {bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return got > 0 ? (size_t)got : 0;
}
