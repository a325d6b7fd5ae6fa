/* The perf events on the program: four or five for each CPU, all inherited by every thread and child.
 *
 * Some take samples, each with its size of stack copy, and only one of them is enabled at a time.
 * Task events have a ring of their own, so that a flood of samples cannot cost us a mapping. So have the CPU
 * totals: an exiting thread writes those from whichever CPU it is on, which is unsafe in a shared ring. */
#pragma once
#include "record/engine.h"
#include "record/perf/ring.h"

enum copy_size { COPY_LARGE, COPY_SMALL, COPY_TINY, COPY_SIZE_COUNT };

enum event_role {
    EVENT_LARGE_SAMPLES = COPY_LARGE,
    EVENT_SMALL_SAMPLES = COPY_SMALL,
    EVENT_TINY_SAMPLES = COPY_TINY,
    EVENT_TASKS,
    EVENT_TOTALS,
    EVENT_COUNT
};
enum ring_role { RING_TASKS, RING_TOTALS, RING_SAMPLES, RING_COUNT };

struct cpu_events {
    int cpu;
    int fds[EVENT_COUNT];
    struct ring rings[RING_COUNT];
};

struct perf_events {
    ARRAY(struct cpu_events) cpus;
    const struct arch *arch;
    uint64_t period_ns, register_mask;
    size_t sample_ring_size;
    uint32_t copy_bytes[COPY_SIZE_COUNT]; /* 0 for a size that has no event */
    /* What this kernel allows: */
    bool samples_kernel, reports_build_ids, counts_lost;
    bool is_short_of_memory;
};

bool perf_events_open(const struct engine_request *request, struct perf_events *events, struct error *error);
void perf_events_close(struct perf_events *events);

void perf_events_use_copy(struct perf_events *events, enum copy_size size);
void perf_events_disable(struct perf_events *events);
/* All samples lost so far; 0 if the kernel cannot say. */
uint64_t perf_events_lost_samples(const struct perf_events *events);

struct perf_event_attr perf_event_attributes(const struct perf_events *events, enum event_role role);
int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu);
