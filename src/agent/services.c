#include "agent/services.h"

#include "agent/agent.h"
#include "agent/python.h"

#include <string.h>

/* Another library's constructor may have come before the agent's. */
static const struct channel *open_channel(void) {
    if (!agent.channel)
        agent_start();
    return agent_tasks() & AGENT_DISMISSED ? NULL : agent.channel;
}

static bool send_message(enum message_kind kind, uint64_t first, uint64_t second, const void *body,
                         size_t size) {
    agent_map_all_slots();
    struct outgoing outgoing = agent_begin(kind, gettid(), size);
    if (!outgoing.message)
        return false;
    outgoing.message->values[0] = first;
    outgoing.message->values[1] = second;
    memcpy(outgoing.message->body, body, size);
    agent.has_named_addresses = true;
    channel_publish(outgoing.channel, outgoing.slot);
    return true;
}

INTERPOSES const struct agent_services whyslow_agent_services = {open_channel, send_message,
                                                                 python_read_own_stack};
