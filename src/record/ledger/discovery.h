/* Finds threads and children in /proc, where no engine reports them. Those that live for less than the time
 * between two searches are missed. */
#pragma once
#include "record/recorder.h"

struct discovery {
    int last_pid_fd; /* plus one */
    uint64_t last_pid, searched_at_ns, cost_ns;
    size_t exited_count;
    bool searches_again;
    bool includes_orphans; /* which become our own children */
    pid_t own_helper;
};

/* `were_there_before`: what they have done so far is not part of the recording. Returns how many were new. */
size_t discover_tasks(struct recorder *recorder, const struct discovery *discovery, bool were_there_before);
/* The same, if the machine has started any task since, and it would not cost too much. */
void discovery_poll(struct recorder *recorder, struct discovery *discovery);
void discovery_deinit(struct discovery *discovery);
