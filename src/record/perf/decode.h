/* Hands the kernel's records to the recorder. Their layouts are in perf_event_open(2). */
#pragma once
#include "record/perf/copy_policy.h"
#include "record/perf/spawners.h"

struct perf_decoder {
    const struct perf_events *events;
    struct copy_policy *policy;
    uint64_t lost_samples, overrun_copies;
    struct spawners spawners;
    pid_t seed;
    uint64_t cpu_weight_factor; /* 0 counts as 1 */
    bool awaits_exec;           /* samples until then are of whyslow's own launcher */
    bool has_lost_task_events, has_noted_hidden;
    struct map throttled_since; /* by stream id: the low bits of the time in microseconds, never 0 */
};

void perf_decode(struct perf_decoder *decoder, enum ring_role ring, const struct ring_record *record,
                 struct recorder *recorder);
