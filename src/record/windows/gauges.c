#include "record/windows/gauges.h"

#include <psapi.h>
#include <winternl.h>

#define INTERVAL (250 * MILLISECOND)

static void put(struct recorder *recorder, struct counter_record counter) {
    if (!recorder->clock.is_paused && counter.value)
        capture_write(recorder->writer, RECORD_COUNTER, &counter);
}

/* Of the 64 or fewer in our own processor group. */
static void read_cpus(struct gauges *gauges, struct recorder *recorder, uint64_t time_ns) {
    typedef NTSTATUS(WINAPI * query)(SYSTEM_INFORMATION_CLASS, void *, ULONG, ULONG *);
    query ask = (query)NATIVE_FUNCTION("NtQuerySystemInformation");
    SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION cpus[64];
    ULONG size = 0;
    if (!ask || ask(SystemProcessorPerformanceInformation, cpus, sizeof cpus, &size) < 0)
        return;
    size_t count = LESSER(size / sizeof *cpus, COUNT_OF(cpus));
    ARRAY_EXTEND(gauges->busy_ns, count);
    for (size_t i = 0; i < count; i++) {
        /* The kernel's time includes the idle time. */
        uint64_t busy_ns =
            (uint64_t)(cpus[i].UserTime.QuadPart + cpus[i].KernelTime.QuadPart - cpus[i].IdleTime.QuadPart) *
            100;
        put(recorder, (struct counter_record){time_ns, COUNTER_CPU_BUSY_NS, i,
                                              GREATER(elapsed_ns(gauges->busy_ns.items[i], busy_ns), 1)});
        gauges->busy_ns.items[i] = busy_ns;
    }
}

static void add_process(struct member_process *process, uint64_t sums[COUNTER_KIND_COUNT]) {
    PROCESS_MEMORY_COUNTERS memory = {sizeof memory};
    IO_COUNTERS transfers = {0};
    GetProcessMemoryInfo(process->handle, &memory, sizeof memory);
    GetProcessIoCounters(process->handle, &transfers);
    sums[COUNTER_RESIDENT_BYTES] += process->has_ended ? 0 : memory.WorkingSetSize;
    const uint64_t totals[COUNTER_KIND_COUNT] = {[COUNTER_MINOR_FAULTS] = memory.PageFaultCount,
                                                 [COUNTER_READ_BYTES] = transfers.ReadTransferCount,
                                                 [COUNTER_WRITTEN_BYTES] = transfers.WriteTransferCount,
                                                 [COUNTER_READ_CALLS] = transfers.ReadOperationCount,
                                                 [COUNTER_WRITE_CALLS] = transfers.WriteOperationCount};
    for (enum counter_kind kind = COUNTER_MINOR_FAULTS; kind < COUNTER_KIND_COUNT; kind++) {
        sums[kind] += elapsed_ns(process->counters[kind], totals[kind]);
        process->counters[kind] = GREATER(process->counters[kind], totals[kind]);
    }
}

void gauges_read(struct gauges *gauges, struct family *family) {
    struct recorder *recorder = family->recorder;
    uint64_t now = now_ns(), time_ns = run_time(&recorder->clock, now), sums[COUNTER_KIND_COUNT] = {0};
    read_cpus(gauges, recorder, time_ns);
    ARRAY_EACH (process, family->processes)
        add_process(*process, sums);
    for (enum counter_kind kind = COUNTER_RESIDENT_BYTES; kind < COUNTER_KIND_COUNT; kind++)
        put(recorder, (struct counter_record){time_ns, kind, 0, sums[kind]});
    gauges->due_ns = now + INTERVAL;
}
