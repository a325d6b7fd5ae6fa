/* Stands in for the program towards its parent and the terminal. A signal meant for the program reaches it
 * exactly once, and whyslow stops when the program stops, so that job control works as it always does.
 * All waiting for children, orphans and traced threads is done here. */
#pragma once
#include "record/control.h"
#include "record/launch.h"
#include "record/witness.h"

#include <sys/resource.h>
#include <sys/signalfd.h>

struct relay {
    int fd; /* readable when there is something to handle */
    struct inherited_signals inherited;
    struct witness witness;
    pid_t program; /* 0 when attached, and then signals are meant for us */
    bool is_stopped, was_asked_to_stop;
    bool has_ended, is_reaped; /* in between, its last counts can be read */
    bool was_terminated;       /* SIGTERM or SIGHUP came, whoever it was passed to */
    int new_stop_signal;
    int wait_status;
    struct rusage usage;
    enum control_request request;
    /* A traced thread has stopped with that wait code, or with 0 has ended. */
    void (*on_traced)(void *context, pid_t tid, int code);
    void *traced_context;
    pid_t held_tid; /* while `on_traced` deals with its stop */
    int held_code;
};

static inline bool is_control_request(const struct signalfd_siginfo *details) {
    return (int)details->ssi_signo == CONTROL_SIGNAL && details->ssi_code == SI_QUEUE &&
           details->ssi_int >= CONTROL_PAUSE && details->ssi_int <= CONTROL_STOP;
}

/* Blocks signals for good: from here on they are read from `fd`. */
bool relay_init(struct relay *relay, bool has_program, struct error *error);
void relay_deinit(struct relay *relay);

void relay_handle(struct relay *relay);
/* Only the news of children and traced threads. */
void relay_collect(struct relay *relay);
/* Once the program has ended. */
void relay_reap(struct relay *relay);
/* Relays, and does nothing else, until the program has ended and is reaped. */
void relay_wait(struct relay *relay);
/* The same from anywhere, even from within `on_traced`, once its context can no longer be used. */
void relay_only_wait(struct relay *relay);

/* Whether the user has asked whyslow itself to end. While the program runs, that goes to the program. */
bool relay_take_interrupt(struct relay *relay);
/* Lets signals act on whyslow again. */
void relay_release_signals(struct relay *relay);
