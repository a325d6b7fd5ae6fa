/* The state of one import of a perf.data. */
#pragma once
#include "exchange/import/perf/measures.h"
#include "exchange/import/perf/order.h"
#include "exchange/import/perf/stacks.h"

struct perf_reader {
    struct importer *importer;
    struct perf_facts facts;
    struct perf_layout layout;
    struct perf_order order;
    struct perf_measures measures; /* chosen at the first sample, when a pipe has told all its events */
    struct perf_tasks tasks;
    struct perf_stacks stacks;
    struct map last_counts; /* to an index in `counts`, plus one */
    ARRAY(uint64_t) counts;

    uint64_t first_ns, last_ns; /* on perf's clock */
    double total_weights[WEIGHT_KIND_COUNT];
    uint64_t sample_count, chief_count, foreign_count; /* the last are the idle task's, or a guest's */
    uint64_t lost_records, lost_samples, throttles, damaged_records;
};

/* What the file lacks, has lost, and cannot show. */
void perf_write_notes(struct perf_reader *reader, struct stream_outcome outcome);
