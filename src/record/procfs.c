#include "record/procfs.h"

#include "base/clock.h"
#include "base/file.h"

#include <sys/sysmacros.h>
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

uint64_t procfs_field(const char *text, const char *name) {
    const char *at = text ? strstr(text, name) : NULL;
    return at ? strtoull(at + strlen(name), NULL, 10) : 0;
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

char *procfs_mappings(pid_t pid) {
    return read_entry(pid, "maps");
}

void procfs_each_code_mapping(const char *mappings, void (*visit)(void *context, const struct mapping *),
                              void *context) {
    AUTO_FREE char *maps = copy_text(mappings);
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

bool procfs_parse_status(char *text, struct task_status *status) {
    /* The fields after the state, as proc(5) lists them. */
    enum {
        PARENT,
        FLAGS = 5,
        MINOR,
        CHILDREN_MINOR,
        MAJOR,
        CHILDREN_MAJOR,
        USER,
        KERNEL,
        START = 18,
        FIELD_COUNT
    };
    enum { PF_EXITING = 4 };
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < 4)
        return false;
    uint64_t fields[FIELD_COUNT];
    char *rest = name_end + 4;
    for (int i = 0; i < FIELD_COUNT; i++)
        fields[i] = take_number(&rest, 10);
    *status = (struct task_status){"",
                                   name_end[2],
                                   (pid_t)fields[PARENT],
                                   fields[FLAGS] & PF_EXITING,
                                   fields[MINOR] + fields[CHILDREN_MINOR],
                                   fields[MAJOR] + fields[CHILDREN_MAJOR],
                                   fields[USER],
                                   fields[KERNEL],
                                   fields[START]};
    memcpy(status->name, name + 1, LESSER((size_t)(name_end - name - 1), sizeof status->name - 1));
    return true;
}

bool procfs_status(pid_t pid, pid_t tid, struct task_status *status) {
    AUTO_FREE char *name = tid ? format_text("task/%d/stat", tid) : copy_text("stat");
    AUTO_FREE char *text = read_entry(pid, name);
    return text && procfs_parse_status(text, status);
}

char procfs_state(pid_t pid) {
    struct task_status status;
    if (!procfs_status(pid, pid, &status))
        return 0;
    return status.state;
}

pid_t procfs_thread_group(pid_t tid) {
    AUTO_FREE char *status = read_entry(tid, "status");
    return (pid_t)procfs_field(status, "\nTgid:");
}

char *procfs_boot_id(void) {
    char *id = read_system_text("/proc/sys/kernel/random/boot_id");
    return id ? id : copy_text("");
}

uint64_t procfs_own_peak_bytes(void) {
    AUTO_FREE char *status = read_system_text("/proc/self/status");
    return procfs_field(status, "VmHWM:") << 10;
}

uint64_t procfs_clock_offset_ns(void) {
    AUTO_FREE char *offsets = read_system_text("/proc/self/timens_offsets");
    char *at = offsets ? strstr(offsets, "monotonic") : NULL;
    if (!at)
        return 0;
    uint64_t seconds = (uint64_t)strtoll(at + strlen("monotonic"), &at, 10);
    return seconds * SECOND + take_number(&at, 10);
}
