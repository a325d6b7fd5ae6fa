/* The agent records stages as a program does, through whyslow.h, but with state of its own. */
#pragma once
#include "agent/agent.h"

/* The usual names are those of lent_state.c. */
#define whyslow_process_1_ agent_stages_process
#define whyslow_thread_1_ agent_stages_thread
#define WHYSLOW_ONE_ __attribute__((weak, visibility("hidden")))
#define WHYSLOW_ONE_PER_THREAD_ WHYSLOW_ONE_ PER_THREAD
#define WHYSLOW_UNMARKED_
#define WHYSLOW_WARNINGS_
#include <whyslow.h>

/* If so, this thread has a block, and whyslow_open_call_ and whyslow_count_call_ may be used. */
WHYSLOW_HOT_ bool agent_records_stages(void) {
    return agent.channel && whyslow_mode_() == WHYSLOW_ON_;
}
