#include "record/windows/cpu_meter.h"

#include "base/clock.h"

#define TRIAL (200 * MICROSECOND)
#define STEP (10 * MILLISECOND)

static uint64_t thread_cycles(HANDLE thread) {
    ULONG64 cycles = 0;
    return QueryThreadCycleTime(thread, &cycles) ? cycles : 0;
}

/* Cycles are ticks of the time stamp counter, which keeps one pace on every processor that runs Windows 10.
 * Whatever interrupts a trial makes its cycles seem longer. */
struct cpu_meter cpu_meter_calibrate(void) {
    double best = 0;
    for (int trial = 0; trial < 5 && thread_cycles(GetCurrentThread()); trial++) {
        uint64_t start_ns = now_ns(), before = thread_cycles(GetCurrentThread());
        while (now_ns() < start_ns + TRIAL)
            YieldProcessor();
        uint64_t end_ns = now_ns(), after = thread_cycles(GetCurrentThread());
        double ns_per_cycle = after > before ? (double)(end_ns - start_ns) / (double)(after - before) : 0;
        best = best > 0 ? LESSER(best, ns_per_cycle) : ns_per_cycle;
    }
    return (struct cpu_meter){best};
}

uint64_t cpu_meter_read_exactly(struct cpu_meter meter, HANDLE thread) {
    return meter.ns_per_cycle > 0 ? (uint64_t)((double)thread_cycles(thread) * meter.ns_per_cycle) : 0;
}

struct cpu_count cpu_meter_read(struct cpu_meter meter, HANDLE thread) {
    FILETIME unused, kernel = {0}, user = {0};
    bool has_times = GetThreadTimes(thread, &unused, &unused, &kernel, &user);
    uint64_t ns = filetime_ns(kernel) + filetime_ns(user);
    struct cpu_count count = {ns, ns + 2 * STEP, filetime_ns(user) / STEP, filetime_ns(kernel) / STEP};
    if (meter.ns_per_cycle > 0)
        count.least_ns = count.most_ns = cpu_meter_read_exactly(meter, thread);
    else if (!has_times || has_ended(thread)) /* Wine forgets them */
        count = (struct cpu_count){0};
    return count;
}

uint64_t cpu_meter_read_process(struct cpu_meter meter, HANDLE process) {
    ULONG64 cycles = 0;
    return meter.ns_per_cycle > 0 && QueryProcessCycleTime(process, &cycles)
               ? (uint64_t)((double)cycles * meter.ns_per_cycle)
               : 0;
}
