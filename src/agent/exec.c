/* Carries the agent into each program that this one starts, whatever environment it is given. */
#include "agent/agent.h"

#include <alloca.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_ENTRIES = 2048 };

static struct {
    __typeof__(execve) *execve;
    __typeof__(execvpe) *execvpe;
} next;

/* dlsym is not safe after fork or in a signal handler, where these may be called. */
void exec_start(void) {
    next.execve = NEXT(execve);
    next.execvpe = NEXT(execvpe);
    struct sigaction unused;
    sigaction(SIGKILL, NULL, &unused);
}

static bool can_enter(const char *program) {
    return program && !(agent_tasks() & AGENT_DISMISSED) && !preload_obstacle(&agent.preload, program);
}

static bool can_enter_by_name(const char *name) {
    if (!name || strchr(name, '/') || !agent.channel)
        return can_enter(name);
    char path[PATH_MAX / 4];
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + strlen(name) + 2 > sizeof path)
            return false;
        stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
        if (!access(path, X_OK))
            return can_enter(path);
        if (!*(folder += length))
            return false;
    }
}

/* On the caller's stack, the only memory that is its own after vfork. */
#define WITH_AGENT(environment, may_enter)                                                                   \
    ({                                                                                                       \
        KEEP_ERRNO;                                                                                          \
        agent_start();                                                                                       \
        size_t count_ = environment_count(environment);                                                      \
        char **extended_ =                                                                                   \
            count_ < MOST_ENTRIES && (may_enter) ? alloca((count_ + 3) * sizeof(char *)) : NULL;             \
        char *entry_ = extended_ ? alloca(PRELOAD_ENTRY_SIZE) : NULL;                                        \
        extended_ &&preload_extend(&agent.preload, environment, extended_, entry_) ? extended_               \
                                                                                   : (char **)(environment); \
    })

#define WORDS_FROM(first, list)                                                                              \
    ({                                                                                                       \
        size_t count_ = 1;                                                                                   \
        va_start(list, first);                                                                               \
        while (va_arg(list, char *))                                                                         \
            count_++;                                                                                        \
        va_end(list);                                                                                        \
        char **words_ = alloca((count_ + 1) * sizeof(char *));                                               \
        words_[0] = (char *)(first);                                                                         \
        va_start(list, first);                                                                               \
        for (size_t i_ = 1; i_ <= count_; i_++)                                                              \
            words_[i_] = va_arg(list, char *);                                                               \
        words_;                                                                                              \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
INTERPOSES int execve(const char *path, char *const words[], char *const environment[]) {
    char **given = WITH_AGENT(environment, can_enter(path));
    return next.execve(path, words, given);
}

INTERPOSES int execvpe(const char *name, char *const words[], char *const environment[]) {
    char **given = WITH_AGENT(environment, can_enter_by_name(name));
    return next.execvpe(name, words, given);
}

INTERPOSES int execv(const char *path, char *const words[]) {
    agent_start();
    return execve(path, words, environ);
}

INTERPOSES int execvp(const char *name, char *const words[]) {
    agent_start();
    return execvpe(name, words, environ);
}

INTERPOSES int execl(const char *path, const char *first, ...) {
    va_list list;
    char **words = WORDS_FROM(first, list);
    va_end(list);
    return execv(path, words);
}

INTERPOSES int execlp(const char *name, const char *first, ...) {
    va_list list;
    char **words = WORDS_FROM(first, list);
    va_end(list);
    return execvp(name, words);
}

INTERPOSES int execle(const char *path, const char *first, ...) {
    va_list list;
    char **words = WORDS_FROM(first, list), **environment = va_arg(list, char **);
    va_end(list);
    return execve(path, words, environment);
}

INTERPOSES int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attributes, char *const words[],
                           char *const environment[]) {
    /* An action may change the folder, and with it what a relative path means. */
    char **given = WITH_AGENT(environment, (*path == '/' || !actions) && can_enter(path));
    return NEXT(posix_spawn)(pid, path, actions, attributes, words, given);
}

INTERPOSES int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const words[],
                            char *const environment[]) {
    char **given =
        WITH_AGENT(environment, (*name == '/' || !strchr(name, '/') || !actions) && can_enter_by_name(name));
    return NEXT(posix_spawnp)(pid, name, actions, attributes, words, given);
}

/* system and popen start their shell from inside libc, with `environ`. So that has our entries while they
 * run. Another thread may still be reading the array afterwards, which is why it is static. */
static struct {
    bool is_taken;
    char **original, *entries[MOST_ENTRIES + 3], preload_entry[PRELOAD_ENTRY_SIZE];
} lent;

static bool lend_environment(void) {
    KEEP_ERRNO;
    agent_start();
    if (environment_count(environ) >= MOST_ENTRIES || !can_enter("/bin/sh") ||
        __atomic_exchange_n(&lent.is_taken, true, __ATOMIC_ACQUIRE))
        return false;
    lent.original = environ;
    if (preload_extend(&agent.preload, environ, lent.entries, lent.preload_entry))
        environ = lent.entries;
    return true;
}

/* Keeps what other threads have set meanwhile. */
static void take_environment_back(void) {
    char **from = environ, **to = from == lent.entries ? lent.original : from, **home = to;
    for (; to && from && *from; from++)
        if (*from != lent.preload_entry && *from != agent.preload.channel_entry)
            *to++ = *from;
    if (to)
        *to = NULL;
    environ = home;
    __atomic_store_n(&lent.is_taken, false, __ATOMIC_RELEASE);
}

INTERPOSES int system(const char *command) {
    bool is_lent = lend_environment();
    int status = NEXT(system)(command);
    if (is_lent)
        take_environment_back();
    return status;
}

INTERPOSES FILE *popen(const char *command, const char *mode) {
    bool is_lent = lend_environment();
    FILE *stream = NEXT(popen)(command, mode);
    if (is_lent)
        take_environment_back();
    return stream;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
