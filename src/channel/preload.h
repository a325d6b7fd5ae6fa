/* Gets the agent into a program, and only where that is certain to do no harm. Both the recorder and the
 * agent use this, the agent even after vfork, so nothing here allocates.
 *
 * Two entries are appended to the environment: LD_PRELOAD, of which the loader takes the last, and the path
 * of the channel. The agent takes them off again before main. A program that it cannot enter gets an entry
 * only if it includes whyslow.h, which then needs one. */
#pragma once
#include "channel/channel.h"

#define PRELOAD_VARIABLE "LD_PRELOAD="
#define CHANNEL_VARIABLE "WHYSLOW_CHANNEL="

enum { PRELOAD_PATH_SIZE = 512, PRELOAD_ENTRY_SIZE = 2048 };

struct preload {
    char agent_path[PRELOAD_PATH_SIZE];
    char gl_path[PRELOAD_PATH_SIZE]; /* empty unless that library goes along */
    char channel_entry[64], stages_entry[64];
    struct habitat habitat;
};

/* Of the calling process. */
void habitat_find(struct habitat *habitat);
bool habitat_has_our_namespaces(const struct habitat *habitat);

/* Why the agent has to stay out of that program; NULL if it need not. */
const char *preload_obstacle(const struct preload *preload, const char *program);

enum preload_need { PRELOAD_NOTHING, PRELOAD_STAGES, PRELOAD_AGENT };
enum preload_need preload_need_without_agent(const char *program);

size_t environment_count(char *const *environment);
/* At most PRELOAD_ENTRY_SIZE. */
size_t preload_entry_size(const struct preload *preload, char *const *environment);
/* `extended` has room for three more entries than `environment`, and points into `entry`. False if nothing
 * can be added, or it is there already. */
bool preload_extend(const struct preload *preload, enum preload_need need, char *const *environment,
                    char **extended, char *entry, size_t room);
