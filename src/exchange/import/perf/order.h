/* Puts records in order of time. perf empties each CPU's buffer in turn, and marks the end of each round.
 * Nothing after a mark is older than the newest record before the mark before it. */
#pragma once
#include "exchange/import/perf/stream.h"

struct perf_order {
    void (*deliver)(void *context, struct perf_record record, uint64_t time_ns);
    void *context;
    ARRAY(struct held_record) held;
    size_t held_bytes;
    uint64_t arrivals, newest_ns, safe_until_ns;
};

/* Copies the record. If too much is held, the older half is delivered early. */
void perf_order_add(struct perf_order *order, struct perf_record record, uint64_t time_ns);
void perf_order_end_round(struct perf_order *order);
/* Delivers the rest, and frees all. */
void perf_order_end(struct perf_order *order);
