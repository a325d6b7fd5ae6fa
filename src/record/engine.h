/* An engine samples a program's CPU time, and feeds the recorder. Waits and totals are the ledger's job. */
#pragma once
#include "base/error.h"
#include "record/agent_link.h"
#include "record/relay.h"

struct engine_request {
    pid_t seed;    /* its next child becomes the program; see launch.h. 0 when attaching */
    pid_t running; /* the process to attach to */
    uint64_t period_ns;
    bool may_lower_rate; /* the user has not asked for one */
    struct event_names events;
    struct agent_link *agent;
    const char *agent_obstacle; /* why the program itself will have no agent; NULL if it will */
    struct relay *relay;
};

/* Each engine's own state begins with this. */
struct engine {
    const struct engine_kind *kind;
    int ready_fd;       /* readable when draining is urgent; or -1 */
    uint64_t period_ns; /* the nearest that it can get */
    unsigned run_flags, agent_tasks;
    bool reports_tasks;       /* and their mappings */
    uint64_t longest_rest_ns; /* between drains, while the program is busy */
    uint64_t due_ns;          /* of the next drain, if it has its own pace; else NEVER */
};

enum engine_failure {
    ENGINE_REFUSED, /* another engine may work */
    ENGINE_MISUSED, /* the request is at fault */
};

/* Only `start` and `destroy` are required. */
struct engine_kind {
    const char *name;
    /* NULL, with the cause and the remedy, if it cannot work. It starts out not sampling. */
    struct engine *(*start)(const struct engine_request *request, enum engine_failure *failure,
                            struct error *error);
    /* Takes on a thread that was there before the recording. */
    bool (*adopt)(struct engine *engine, pid_t tid, struct error *error);
    void (*set_sampling)(struct engine *engine, bool is_on);
    /* Delivers what has happened until then. Returns how many events that was. */
    size_t (*drain)(struct engine *engine, struct recorder *recorder, uint64_t until_ns);
    /* Stops, and delivers the rest. */
    void (*stop)(struct engine *engine, struct recorder *recorder);
    /* What one sample costs the thread that it interrupts; 0 if unknown. */
    uint64_t (*sample_cost_ns)(struct engine *engine);
    void (*destroy)(struct engine *engine);
};

extern const struct engine_kind perf_engine, timer_engine, pause_engine;

/* Starts the engine of that name, or for "auto" the first that works. Then `error` says why no better one
 * did, or is empty. */
struct engine *engine_start(const char *name, const struct engine_request *request, struct error *error);
