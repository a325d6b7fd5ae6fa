/* What the agent lends to whyslow's other libraries in the program. */
#pragma once
#include "channel/channel.h"

#include <sys/types.h>

struct agent_services {
    /* NULL while the agent is silent. */
    const struct channel *(*channel)(void);
    /* False if there was no room. */
    bool (*send)(enum message_kind kind, uint64_t first, uint64_t second, const void *body, size_t size);
    const struct python_stack *(*read_python_stack)(struct python_reader *room, pid_t tid, uint32_t most);
};

extern const struct agent_services whyslow_agent_services;
