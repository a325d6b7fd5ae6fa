/* An engine watches a program and feeds the recorder: task events and raw samples, in order of time. */
#pragma once
#include "base/error.h"
#include "record/recorder.h"

struct engine_request {
    pid_t seed; /* its next child becomes the program; see launch.h */
    uint64_t period_ns;
};

/* Each engine's own state begins with this. */
struct engine {
    const struct engine_kind *kind;
    int ready_fd; /* readable when draining is urgent */
    bool samples_kernel;
    uint64_t longest_rest_ns; /* between drains, while the program is busy */
};

struct engine_kind {
    const char *name;
    /* NULL, with the remedy, if it cannot work here. */
    struct engine *(*start)(const struct engine_request *request, struct error *error);
    /* Delivers what has happened so far. Returns how many events that was. */
    size_t (*drain)(struct engine *engine, struct recorder *recorder);
    /* Stops, and delivers the rest. */
    void (*stop)(struct engine *engine, struct recorder *recorder);
    /* Measures what one sample costs the thread that it interrupts; 0 if unknown. */
    uint64_t (*sample_cost_ns)(struct engine *engine);
    void (*destroy)(struct engine *engine);
};

extern const struct engine_kind perf_engine;

/* Starts the engine of that name, or for "auto" the first that works. */
struct engine *engine_start(const char *name, const struct engine_request *request, struct error *error);
