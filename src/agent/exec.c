/* Carries the agent into each program that this one starts, whatever environment it is given. */
#include "agent/agent.h"
#include "agent/sampler.h"

#include <alloca.h>
#include <stdarg.h>
#include <string.h>

enum preload_need agent_need_of(const char *program) {
    KEEP_ERRNO;
    if (!program || agent_tasks() & AGENT_DISMISSED)
        return PRELOAD_NOTHING;
    return preload_obstacle(&agent.preload, program) ? preload_need_without_agent(program) : PRELOAD_AGENT;
}

static enum preload_need need_by_name(const char *name) {
    if (!name || strchr(name, '/') || !agent.channel)
        return agent_need_of(name);
    char path[256];
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        size_t length = strcspn(folder, ":");
        if (length + strlen(name) + 2 > sizeof path)
            return PRELOAD_NOTHING;
        stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
        if (!access(path, X_OK))
            return agent_need_of(path);
        if (!*(folder += length))
            return PRELOAD_NOTHING;
    }
}

/* On the caller's stack, the only memory that is its own after vfork. */
#define WITH_AGENT(environment, need)                                                                        \
    ({                                                                                                       \
        KEEP_ERRNO;                                                                                          \
        agent_start();                                                                                       \
        size_t count_ = environment_count(environment);                                                      \
        enum preload_need need_ = count_ < MOST_ENVIRONMENT_ENTRIES ? (need) : PRELOAD_NOTHING;              \
        char **extended_ = need_ ? alloca((count_ + 3) * sizeof(char *)) : NULL;                             \
        size_t room_ = extended_ ? preload_entry_size(&agent.preload, environment) : 0;                      \
        char *entry_ = alloca(room_ + 1);                                                                    \
        extended_ &&preload_extend(&agent.preload, need_, environment, extended_, entry_, room_)             \
            ? extended_                                                                                      \
            : (char **)(environment);                                                                        \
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
    char **given = WITH_AGENT(environment, agent_need_of(path));
    bool is_ignoring = sampler_before_exec();
    int failure = NEXT(execve)(path, words, given);
    sampler_after_failed_exec(is_ignoring);
    return failure;
}

INTERPOSES int execvpe(const char *name, char *const words[], char *const environment[]) {
    char **given = WITH_AGENT(environment, need_by_name(name));
    bool is_ignoring = sampler_before_exec();
    int failure = NEXT(execvpe)(name, words, given);
    sampler_after_failed_exec(is_ignoring);
    return failure;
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
    char **given = WITH_AGENT(environment, *path == '/' || !actions ? agent_need_of(path) : PRELOAD_NOTHING);
    return NEXT(posix_spawn)(pid, path, actions, attributes, words, given);
}

INTERPOSES int posix_spawnp(pid_t *pid, const char *name, const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const words[],
                            char *const environment[]) {
    char **given = WITH_AGENT(environment, *name == '/' || !strchr(name, '/') || !actions ? need_by_name(name)
                                                                                          : PRELOAD_NOTHING);
    return NEXT(posix_spawnp)(pid, name, actions, attributes, words, given);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
