/* Stands in for the program towards its parent and the terminal. A signal meant for the program reaches it
 * exactly once, and whyslow stops when the program stops, so that job control works as it always does. */
#pragma once
#include "record/launch.h"
#include "record/witness.h"

#include <sys/resource.h>

struct relay {
    int fd; /* readable when there is something to handle */
    struct inherited_signals inherited;
    struct witness witness;
    pid_t program;
    bool is_stopped, was_asked_to_stop, has_ended;
    int wait_status;
    struct rusage usage;
};

/* Blocks signals for good: from here on they are read from `fd`. */
bool relay_init(struct relay *relay, struct error *error);
void relay_deinit(struct relay *relay);

void relay_handle(struct relay *relay);
/* Relays, and does nothing else, until the program ends. */
void relay_wait(struct relay *relay);

/* Once the program has ended: whether the user has since asked whyslow to end too. */
bool relay_take_interrupt(struct relay *relay);
/* Lets signals act on whyslow again. */
void relay_release_signals(struct relay *relay);
