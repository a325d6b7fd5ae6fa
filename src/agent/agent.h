/* The library that runs inside the program. It never allocates from the program's heap, keeps no descriptor
 * open, starts no thread, and leaves errno as it finds it. Whatever fails, it falls silent. */
#pragma once
#include "channel/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/types.h>

#define INTERPOSES __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* The function that ours hides. */
#define NEXT(function)                                                                                       \
    ({                                                                                                       \
        static __typeof__(function) *next_;                                                                  \
        if (!__atomic_load_n(&next_, __ATOMIC_RELAXED))                                                      \
            __atomic_store_n(&next_, (__typeof__(function) *)dlsym(RTLD_NEXT, #function), __ATOMIC_RELAXED); \
        next_;                                                                                               \
    })

static inline void restore_errno(const int *saved) {
    errno = *saved;
}
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno_ = errno

struct agent {
    struct channel *channel; /* NULL while it is silent */
    struct preload preload;
    pid_t pid;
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

void threads_start(void);
void exec_start(void);
