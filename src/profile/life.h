/* Reads one thread's ledger. */
#pragma once
#include "capture/capture.h"

/* A thread's life, and its counts at the end of it. */
struct life {
    uint64_t start_ns, end_ns;
    struct ledger_record totals;
};

struct counts {
    double cpu_ns, runnable_ns;
};

/* The samples stand in where the ledger is cut short. */
struct life life_of(const struct capture_lane *lane, double sampled_ns, uint64_t last_sample_ns);
/* Between two records, time is taken to have passed evenly. */
struct counts counts_at(const struct capture_lane *lane, const struct life *life, uint64_t time_ns);
size_t records_before(const struct capture_lane *lane, uint64_t time_ns);
