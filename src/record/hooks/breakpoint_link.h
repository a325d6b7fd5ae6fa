/* `--stage FUNCTION` where there is no agent to patch it: hardware breakpoints see each call start and end.
 * A function whose calls turn out to be incomplete is withdrawn, and samples stand in for it. */
#pragma once
#include "record/engine.h"
#include "record/hooks/breakpoint_plan.h"
#include "record/hooks/call_pairs.h"
#include "record/launch.h"

struct watched_function {
    struct call_pairs pairs;
    const char *module_path; /* NULL if it has no breakpoints */
    uint64_t hit_count;
    uint64_t paid_off_ns; /* when its hits so far will have been made up for by time without any */
};

/* Code that the program has mapped at some time. */
struct module_sighting {
    const struct recorded_module *module;
    uint64_t bias; /* 0 unless it is in a process that has the breakpoints */
    uint64_t has_breakpoints;
};

/* All zeroes is a link with nothing to do. */
struct breakpoint_link {
    struct hook_link *hooks;
    struct stage_log *log;
    int ready_fd;
    pid_t pid;
    uint64_t armed_ns, hit_cost_ns;
    struct breakpoint_plan plan;
    struct breakpoints breakpoints;
    ARRAY(struct watched_function) functions; /* as the wanted ones */
    ARRAY(struct module_sighting) sightings;
    struct map sighting_ids;
    /* Whoever was told of modules before us, and still is. */
    void (*on_module)(void *context, pid_t pid, const struct recorded_module *module, uint64_t bias);
    void *module_context;
};

/* It takes over only if the hooks have functions to time and no agent. */
void breakpoint_link_init(struct hook_link *hooks, struct stage_log *log, const struct engine *engine,
                          struct breakpoint_link *link);
/* In place of launch_release. */
int breakpoint_link_launch(struct breakpoint_link *link, struct launch *launch, struct error *error);
void breakpoint_link_attach(struct breakpoint_link *link, pid_t pid);
/* After the engine's events until then. */
size_t breakpoint_link_drain(struct breakpoint_link *link, uint64_t until_ns);
/* Before the stages and the hooks are finished. */
void breakpoint_link_finish(struct breakpoint_link *link);
void breakpoint_link_close(struct breakpoint_link *link);
