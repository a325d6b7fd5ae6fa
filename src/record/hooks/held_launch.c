#include "record/hooks/held_launch.h"

#include "record/procfs.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { GONE = -1, AT_SYSTEM_CALL = SIGTRAP | 0x80 };

/* Returns the code of the stop. An exit is left for whoever waits for the program. */
static int await_stop(pid_t pid) {
    siginfo_t info = {0};
    while (waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL))
        if (errno != EINTR)
            return GONE;
    return info.si_code == CLD_TRAPPED ? info.si_status : GONE;
}

/* Signals on the way are passed on, and one that stops the process holds until it is continued. */
static bool await_event(pid_t pid, enum __ptrace_request resume, int wanted) {
    for (int code; (code = await_stop(pid)) != GONE;) {
        if (code == wanted)
            return true;
        bool is_group_stop = code >> 8 == PTRACE_EVENT_STOP && (code & 0xff) != SIGTRAP;
        ptrace(is_group_stop ? PTRACE_LISTEN : resume, pid, NULL, (long)(code >> 8 ? 0 : code));
    }
    return false;
}

static bool run_to_system_call(pid_t pid, struct __ptrace_syscall_info *call) {
    return !ptrace(PTRACE_SYSCALL, pid, NULL, NULL) && await_event(pid, PTRACE_SYSCALL, AT_SYSTEM_CALL) &&
           ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof *call, call) > 0;
}

struct first_code {
    uint64_t address, start, size;
    size_t file_count;
};

static void on_mapping(void *context, const struct mapping *mapping) {
    struct first_code *code = context;
    code->file_count += *mapping->path == '/';
    if (code->address - mapping->start < mapping->size) {
        code->start = mapping->start;
        code->size = mapping->size;
    }
}

/* A loader maps every library before it relocates any, and after each relocation it makes a part read-only.
 * Constructors come later. */
static bool run_through_loader(pid_t pid) {
    struct __ptrace_syscall_info call;
    AUTO_FREE char *mappings = procfs_mappings(pid);
    if (!mappings || !run_to_system_call(pid, &call)) /* the end of execve */
        return false;
    struct first_code loader = {call.instruction_pointer};
    procfs_each_code_mapping(mappings, on_mapping, &loader);
    if (loader.file_count == 1)
        return true;
    while (run_to_system_call(pid, &call) && call.instruction_pointer - loader.start < loader.size)
        if (call.op == PTRACE_SYSCALL_INFO_ENTRY && call.entry.nr == SYS_mprotect &&
            call.entry.args[2] == PROT_READ)
            return true;
    return false;
}

static void follow_seed(pid_t seed, struct launch_hold *hold) {
    unsigned long child = 0;
    hold->obstacle = "it could not be followed to its start";
    if (await_event(seed, PTRACE_CONT, SIGTRAP | PTRACE_EVENT_FORK << 8))
        ptrace(PTRACE_GETEVENTMSG, seed, NULL, &child);
    ptrace(PTRACE_DETACH, seed, NULL, NULL);
    pid_t pid = (pid_t)child;
    if (!pid || !await_event(pid, PTRACE_CONT, SIGTRAP | PTRACE_EVENT_EXEC << 8))
        return;
    if (run_through_loader(pid)) {
        hold->obstacle = NULL;
        hold->while_held(hold->context, pid);
    }
    ptrace(PTRACE_DETACH, pid, NULL, NULL);
}

struct release {
    struct launch *launch;
    struct error *error;
    int status;
};

/* It lasts until the exec, which the program reaches only while we attend to its stops. */
static void *run_release(void *argument) {
    struct release *release = argument;
    release->status = launch_release(release->launch, release->error);
    if (release->status) /* without a child, it has no stop for us to wait for */
        kill(release->launch->seed, SIGKILL);
    return NULL;
}

/* A traced program would not get them. */
static bool gains_privileges(const char *path) {
    struct stat status;
    return stat(path, &status) || status.st_mode & (S_ISUID | S_ISGID) ||
           getxattr(path, "security.capability", NULL, 0) > 0;
}

int launch_release_held(struct launch *launch, struct launch_hold *hold, struct error *error) {
    struct release release = {launch, error};
    pid_t seed = launch->seed;
    pthread_t thread;
    if (gains_privileges(launch->path)) {
        hold->obstacle = "it runs with privileges of its own";
    } else if (ptrace(PTRACE_SEIZE, seed, NULL,
                      (long)(PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD))) {
        hold->obstacle = "ptrace, which holds it while they are set, is refused";
    } else if (pthread_create(&thread, NULL, run_release, &release)) {
        hold->obstacle = "whyslow could not start a thread for that";
        ptrace(PTRACE_INTERRUPT, seed, NULL, NULL);
        await_event(seed, PTRACE_CONT, SIGTRAP | PTRACE_EVENT_STOP << 8);
        ptrace(PTRACE_DETACH, seed, NULL, NULL);
    } else {
        follow_seed(seed, hold);
        pthread_join(thread, NULL);
        return release.status;
    }
    return launch_release(launch, error);
}
