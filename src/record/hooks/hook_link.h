/* The recorder's end of `--stage FUNCTION`. Reading symbols can take long, so a thread answers the agents
 * while samples keep flowing. Until that has stopped, it alone uses the plans and the wanted functions. */
#pragma once
#include "capture/writer.h"
#include "record/hooks/plan.h"
#include "unwind/unwinder.h"

#include <pthread.h>

struct stack_table;

/* All zeroes is a link with nothing to time. */
struct hook_link {
    const struct function_finder *finder;
    struct wanted_functions wanted;
    size_t surplus_count; /* of names, beyond the most that can be timed */
    char *agent_obstacle; /* why it is left to record/hooks/breakpoint_link.h; NULL if it is not */
    char *obstacle;       /* why nothing can be timed; NULL if it can */
    struct hook_desk *desk;
    int fd;
    char path[64]; /* of the desk; empty if there is none */
    struct address_aliases aliases;
    pthread_t thread;
    bool is_serving, is_ending, has_told;
    ARRAY(struct module_plan *) plans;
    struct map plans_by_file;
    bool runs_script;                 /* whose functions will be known only at the end */
    const struct stack_table *stacks; /* by then it has their names */
};

/* Before the program runs. `agent_obstacle` is NULL if it will have the agent. */
void hook_link_start(const struct function_finder *finder, const char *const *names, size_t name_count,
                     const char *agent_obstacle, struct hook_link *link);
/* Stops answering, and writes the warnings. */
void hook_link_finish(struct hook_link *link, struct capture_writer *writer);
void hook_link_close(struct hook_link *link);
