/* The recorder's end of the channel: creates it, and passes on the agents' messages in order of time. */
#pragma once
#include "base/error.h"
#include "channel/preload.h"
#include "record/recorder.h"

struct ready_message {
    uint64_t time_ns;
    size_t slot;
};

struct agent_link {
    struct channel *channel; /* NULL if there is no agent */
    int fd, library_fd;
    struct preload preload;
    uint64_t period_ns, opened_at_ns;
    unsigned tasks;
    ARRAY(struct ready_message) ready;
    size_t next_ready;
    struct message *copy; /* which the program cannot change while we read it */
    uint32_t dropped_samples, dropped_events;
    size_t refused_count;
    struct device_link *devices;
};

/* False, with the reason, if there can be no agent. The link needs agent_link_close either way. */
bool agent_link_open(uint64_t period_ns, struct agent_link *link, struct error *error);
void agent_link_close(struct agent_link *link);

/* `entry` is for the environment. It works without an agent too. */
void agent_link_offer_stages(struct agent_link *link, const char entry[64]);
/* Of enum agent_task. Sampling cannot be added once the program runs. */
void agent_link_assign(struct agent_link *link, unsigned tasks);
/* Returns how many messages there were. */
size_t agent_link_drain(struct agent_link *link, struct recorder *recorder, uint64_t until_ns);

/* Whether the kernel sends a CPU timer's signal only on the way back to user mode, where it interrupts
 * nothing. */
bool kernel_defers_timer_signals(void);
