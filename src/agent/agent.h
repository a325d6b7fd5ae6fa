/* The library that runs inside the program. It never allocates from the program's heap, keeps no descriptor
 * open, starts no thread, and leaves errno as it finds it. Whatever fails, it falls silent. */
#pragma once
#include "agent/keep_errno.h"
#include "channel/preload.h"

#include <dlfcn.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#define INTERPOSES __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

#define EACH_HIDDEN(DO)                                                                                      \
    DO(dlclose)                                                                                              \
    DO(execve)                                                                                               \
    DO(execvpe)                                                                                              \
    DO(getenv)                                                                                               \
    DO(mlockall)                                                                                             \
    DO(popen)                                                                                                \
    DO(posix_spawn)                                                                                          \
    DO(posix_spawnp)                                                                                         \
    DO(prctl) DO(pthread_cancel) DO(pthread_create) DO(secure_getenv) DO(setlocale) DO(sigaction) DO(system)
#define DECLARE_HIDDEN(function) __typeof__(function) *function;

/* The functions that ours hide. All are found at once, at the start: dlsym takes the loader's lock, which a
 * thread may be holding while it waits for the caller. */
struct hidden_functions {
    EACH_HIDDEN(DECLARE_HIDDEN)
};

const struct hidden_functions *hidden_functions(void);
#define NEXT(function) (hidden_functions()->function)

struct agent {
    struct channel *channel; /* NULL while it is silent */
    struct preload preload;
    size_t mapped_size, slot_count; /* unless it samples, it maps only the small slots */
    pid_t pid;
    bool has_found_hidden;
    bool has_named_addresses; /* since it last sent its mappings */
};

extern struct agent agent;

/* Other libraries' constructors run before ours, and may already start threads. */
void agent_start(void);
/* Of enum agent_task. AGENT_DISMISSED while it is silent. */
unsigned agent_tasks(void);

struct outgoing {
    struct channel *channel;
    size_t slot;
    struct message *message; /* NULL if there was no room */
};

/* Both are safe in a signal handler. */
struct outgoing agent_begin(enum message_kind kind, pid_t tid, size_t body_size);
void agent_send(enum message_kind kind, uint64_t first, uint64_t second);
void agent_send_times(enum message_kind kind);

/* For a process that turns out to need the larger slots. */
bool agent_map_all_slots(void);

void threads_start(void);

enum { MOST_ENVIRONMENT_ENTRIES = 2048 };
enum preload_need agent_need_of(const char *program);
