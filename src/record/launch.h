/* Starts the program with everything as whyslow itself received it: descriptors, signals, limits,
 * environment.
 *
 * A seed process is forked first, and waits. The engine attaches to the seed, which then clones the program
 * as whyslow's own child. So the program's first thread inherits its perf events like every later one, and
 * the kernel reports each thread's CPU time when it exits, which it does only for inherited events. The seed
 * then sleeps, so that the events from which new threads copy theirs can still be changed. */
#pragma once
#include "record/session_options.h"

#include <signal.h>
#include <sys/types.h>

/* What whyslow changes in itself while it records, and the program must not inherit. */
struct inherited_signals {
    sigset_t mask;
    struct sigaction child_action;
};

struct launch {
    char *path;
    pid_t seed, program;
    int go_fd, news_fd;
};

/* Each returns 0, or the exit status that fits the error. */
int launch_find(const char *name, struct launch *launch, struct error *error);
int launch_prepare(struct launch *launch, char **words, char **environment,
                   const struct inherited_signals *signals, struct error *error);
int launch_release(struct launch *launch, struct error *error);
void launch_dismiss_seed(struct launch *launch);
void launch_deinit(struct launch *launch);

/* Closes what only the program should hold, so that a reader of its output sees the end when it is due.
 * whyslow's own descriptors are those marked close-on-exec, and stderr. */
void launch_drop_inherited_descriptors(void);
