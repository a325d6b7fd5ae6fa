/* Reaches whyslow.h in a process that was not told of us when it started, by writing to the switch that the
 * header keeps for that. */
#pragma once
#include "record/modules.h"

struct header_switch {
    pid_t pid;
    uint64_t address, seen_at_ns;
    bool was_retried; /* it had decided against recording, and was asked to think again */
    bool was_checked;
    bool is_out_of_reach; /* it is not recording, and its user may not open our memory */
};

struct invitations {
    const char *path;
    ARRAY(struct header_switch) pending;
    struct header_switch last_connected;
    uint64_t due_ns;
    bool is_attached;
    bool was_late, was_refused; /* a process had been running its stages without us, or could not reach us */
};

/* For tasks.on_module. */
void invitations_on_module(void *context, pid_t pid, const struct recorded_module *module, uint64_t bias);
/* A thread has taken a block. So its process has connected, even if it ends before its switch is read. */
void invitations_on_block(struct invitations *invitations, pid_t pid);
/* Does nothing unless there is news, or it is time to look again. */
void invitations_send(struct invitations *invitations);
bool invitations_were_refused(const struct invitations *invitations);
