/* The layout of the kernel's records, which depends on what their event asked for. */
#pragma once
#include "arch/arch.h"
#include "exchange/import/perf/stream.h"

struct perf_sample {
    const struct perf_source *source;
    uint64_t address, time_ns, period;
    uint32_t pid, tid;
    struct span counts; /* of the event's group */
    struct span chain;  /* addresses, innermost first, with marks for the kernel's part and the user's */
    struct span registers, stack;
};

/* False if it is damaged. The result points into the record. */
bool perf_parse_sample(const struct perf_facts *facts, struct perf_record record, struct perf_sample *sample);
/* Of any record of the kernel's. 0 if it has none, as those that perf makes up do not. */
uint64_t perf_record_time(const struct perf_facts *facts, struct perf_record record);

/* False unless they have the stack pointer and the program counter. */
bool perf_user_registers(const struct perf_facts *facts, const struct perf_sample *sample,
                         const struct arch *arch, struct registers *registers);

struct perf_count {
    uint64_t id, value; /* since the start */
};

/* Steps through a sample's counts, starting with *position at 0. */
bool perf_next_count(const struct perf_facts *facts, const struct perf_sample *sample, size_t *position,
                     struct perf_count *count);
