/* What people otherwise watch in top, vmstat and iostat, read a few times a second. What the machine does not
 * offer is left out. */
#pragma once
#include "record/recorder.h"

struct cpu_gauge {
    uint64_t busy_ns, stolen_ns;
    bool lacks_frequency;
};

struct gauges {
    uint64_t due_ns;
    bool has_baseline, counts_from_zero;
    uint64_t totals[COUNTER_KIND_COUNT]; /* the highest so far */
    ARRAY(struct cpu_gauge) cpus;
    char *throttling_path;
};

/* `from_zero`: the process has only just started. */
void gauges_init(pid_t pid, bool from_zero, struct gauges *gauges);
void gauges_deinit(struct gauges *gauges);
/* While the recording is paused, and at first, a reading is only the baseline for the next. */
void gauges_read(struct gauges *gauges, struct recorder *recorder);
