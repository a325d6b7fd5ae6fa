/* The perf events on the program: a set for each CPU, all inherited by every thread and child.
 *
 * Some take samples, each with its size of stack copy, and only one of those is enabled at a time. Task
 * events have a ring of their own, so that a flood of samples cannot cost us a mapping. So have the CPU
 * totals: an exiting thread writes those from whichever CPU it is on, which is unsafe in a shared ring. */
#pragma once
#include "record/engine.h"
#include "record/perf/chosen_events.h"
#include "record/perf/ring.h"

enum copy_size { COPY_LARGE, COPY_SMALL, COPY_TINY, COPY_SIZE_COUNT };

enum event_role {
    EVENT_LARGE_SAMPLES = COPY_LARGE,
    EVENT_SMALL_SAMPLES = COPY_SMALL,
    EVENT_TINY_SAMPLES = COPY_TINY,
    EVENT_TASKS,
    EVENT_TOTALS,
    EVENT_FIRST_CHOSEN,
};
enum ring_role { RING_TASKS, RING_TOTALS, RING_SAMPLES, RING_COUNT };

struct cpu_rings {
    int cpu;
    bool is_absent;
    int owners[RING_COUNT]; /* the descriptors that they are mapped from */
    struct ring rings[RING_COUNT];
};

struct open_event {
    int fd;
    enum event_role role;
};

struct perf_events {
    ARRAY(struct cpu_rings) cpus;
    ARRAY(struct open_event) open;
    struct chosen_event chosen[MAX_EVENTS];
    size_t chosen_count;
    struct map chosen_by_id; /* the kernel's id gives ours */
    const struct arch *arch;
    uint64_t period_ns, register_mask;
    size_t sample_ring_size;
    uint32_t copy_bytes[COPY_SIZE_COUNT]; /* 0 for a size that has no event */
    bool is_attached;
    bool reports_totals; /* only where no agent does, since it adds to the cost of each switch of threads */
    /* What this kernel allows: */
    bool samples_kernel, reports_build_ids, counts_lost;
    bool is_short_of_memory;
};

bool perf_events_open(const struct engine_request *request, struct perf_events *events,
                      enum engine_failure *failure, struct error *error);
/* On one more thread. It is no failure if that has just ended. */
bool perf_events_add(struct perf_events *events, pid_t tid, struct error *error);
void perf_events_close(struct perf_events *events);

/* With COPY_SIZE_COUNT, no samples of CPU time are taken. */
void perf_events_use_copy(struct perf_events *events, enum copy_size size);
/* For tasks that start from now on. */
void perf_events_bequeath_period(const struct perf_events *events, uint64_t period_ns);
/* Everything but the task events. */
void perf_events_switch(struct perf_events *events, bool is_on, enum copy_size size);
/* All samples of CPU time lost so far; 0 if the kernel cannot say. */
uint64_t perf_events_lost_samples(const struct perf_events *events);
struct event_record perf_events_count(const struct perf_events *events, size_t chosen);

struct perf_event_attr perf_event_attributes(const struct perf_events *events, enum event_role role);
int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu);
