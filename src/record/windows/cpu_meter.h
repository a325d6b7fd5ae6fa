/* A thread's CPU time. Windows counts it exactly in cycles. Wine has only the times, which move in steps. */
#pragma once
#include "base/windows/win32.h"
#include "record/ledger/estimate.h"

struct cpu_meter {
    double ns_per_cycle; /* 0 if there are no cycles */
};

struct cpu_meter cpu_meter_calibrate(void);
struct cpu_count cpu_meter_read(struct cpu_meter meter, HANDLE thread);
/* Both give 0 if it is not known exactly. A process counts all the threads that it has had. */
uint64_t cpu_meter_read_exactly(struct cpu_meter meter, HANDLE thread);
uint64_t cpu_meter_read_process(struct cpu_meter meter, HANDLE process);
