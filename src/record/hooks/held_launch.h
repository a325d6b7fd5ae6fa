/* Starts the program, and holds it with ptrace at the moment when it and its libraries have their addresses
 * and none of their code has run. Nothing in it is changed, and it is traced no longer than that. */
#pragma once
#include "record/launch.h"

struct launch_hold {
    void (*while_held)(void *context, pid_t pid);
    void *context;
    const char *obstacle; /* afterwards: why it was not held, or NULL */
};

/* In place of launch_release. */
int launch_release_held(struct launch *launch, struct launch_hold *hold, struct error *error);
