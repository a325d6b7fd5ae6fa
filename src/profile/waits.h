/* Where threads were blocked, by the line of the program that asked for it, and what that makes of the run.
 */
#pragma once
#include "profile/profile.h"

struct wait_table {
    struct map by_node, by_site; /* ids of the profile's waits */
};

/* `node` is the stack of a blocked sample. */
void add_wait(struct wait_table *table, struct profile *profile, uint32_t node, struct profile_thread *thread,
              enum thread_state state, double seconds);
void wait_table_deinit(struct wait_table *table);

/* Needs the threads and the run. */
void find_verdict(struct profile *profile);

/* As in "the thread was …". */
const char *thread_state_words(enum thread_state state);
