/* system and popen start their shell from inside libc, with `environ`, where exec.c does not see it. */
#include "agent/agent.h"

#include <string.h>
#include <sys/wait.h>

/* SIGINT and SIGQUIT are ignored for as long as any thread is in system. */
static struct {
    pthread_mutex_t lock;
    unsigned count;
    struct sigaction on_interrupt, on_quit;
} waiting = {PTHREAD_MUTEX_INITIALIZER};

struct shell {
    pid_t pid;
    sigset_t mask;
};

static void begin_waiting(struct shell *shell, sigset_t *to_reset) {
    pthread_mutex_lock(&waiting.lock);
    if (!waiting.count++) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &waiting.on_interrupt);
        sigaction(SIGQUIT, &(struct sigaction){.sa_handler = SIG_IGN}, &waiting.on_quit);
    }
    sigemptyset(to_reset);
    if (waiting.on_interrupt.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGINT);
    if (waiting.on_quit.sa_handler != SIG_IGN)
        sigaddset(to_reset, SIGQUIT);
    pthread_mutex_unlock(&waiting.lock);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, &shell->mask);
}

/* Also when the thread is cancelled, and then the shell is still there. */
static void end_waiting(void *argument) {
    KEEP_ERRNO;
    struct shell *shell = argument;
    if (shell->pid && !kill(shell->pid, SIGKILL))
        waitpid(shell->pid, NULL, 0);
    pthread_mutex_lock(&waiting.lock);
    if (!--waiting.count) {
        sigaction(SIGINT, &waiting.on_interrupt, NULL);
        sigaction(SIGQUIT, &waiting.on_quit, NULL);
    }
    pthread_mutex_unlock(&waiting.lock);
    sigprocmask(SIG_SETMASK, &shell->mask, NULL);
}

static int run_shell(const char *command, struct shell *shell, const sigset_t *to_reset) {
    enum { NOT_RUN = 127 << 8 };
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &shell->mask);
    posix_spawnattr_setsigdefault(&attributes, to_reset);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(&shell->pid, "/bin/sh", NULL, &attributes,
                              (char *[]){"sh", "-c", (char *)command, NULL}, environ);
    int status = NOT_RUN;
    if (failure)
        errno = failure;
    else if (TEMP_FAILURE_RETRY(waitpid(shell->pid, &status, 0)) < 0)
        status = -1;
    shell->pid = 0;
    return status;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
INTERPOSES int system(const char *command) {
    agent_start();
    if (!command || *command == '-' || !agent.channel)
        return NEXT(system)(command);
    struct shell shell = {0};
    sigset_t to_reset;
    volatile int status = -1;
    begin_waiting(&shell, &to_reset);
    pthread_cleanup_push(end_waiting, &shell);
    status = run_shell(command, &shell, &to_reset);
    pthread_cleanup_pop(1);
    return status;
}

/* Only libc can make a stream that pclose knows. So `environ` has our entries for the moment of this call,
 * and only while there is no other thread to see that. */
INTERPOSES FILE *popen(const char *command, const char *mode) {
    static char *extended[MOST_ENVIRONMENT_ENTRIES + 3], entry[PRELOAD_ENTRY_SIZE];
    agent_start();
    char **original = environ;
    if (__libc_single_threaded && environment_count(original) < MOST_ENVIRONMENT_ENTRIES &&
        preload_extend(&agent.preload, agent_need_of("/bin/sh"), original, extended, entry, sizeof entry))
        environ = extended;
    FILE *stream = NEXT(popen)(command, mode);
    if (environ == extended)
        environ = original;
    return stream;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
