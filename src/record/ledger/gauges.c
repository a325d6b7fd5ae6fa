#include "record/ledger/gauges.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

#define INTERVAL (250 * MILLISECOND)
enum { RESTS_PER_COST = 300, MOST_CPUS = 8192 };

struct reading {
    struct gauges *gauges;
    struct capture_writer *writer; /* NULL for a baseline */
    uint64_t time_ns;
};

/* The nearest cgroup with a limit on CPU time, in either version. In a container, its own is the root. */
static char *find_throttling_file(pid_t pid) {
    AUTO_FREE char *groups = procfs_is_ours() ? read_system_text("/proc/%d/cgroup", pid) : NULL;
    for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
        bool is_old = strstr(line, ":cpu:") || strstr(line, ":cpu,");
        char *group = is_old || starts_with(line, "0::") ? strchr(line, '/') : NULL;
        for (char *end = group ? group + strlen(group) : NULL; end; end = strrchr(group, '/')) {
            *end = 0;
            char *path = format_text("/sys/fs/cgroup%s%s/cpu.stat", is_old ? "/cpu" : "", group);
            AUTO_FREE char *limit = read_system_text("/sys/fs/cgroup%s%s/%s", is_old ? "/cpu" : "", group,
                                                     is_old ? "cpu.cfs_quota_us" : "cpu.max");
            if (limit && strtoll(limit, NULL, 10) > 0)
                return path;
            free(path);
        }
    }
    return NULL;
}

void gauges_init(pid_t pid, bool from_zero, struct gauges *gauges) {
    *gauges = (struct gauges){.throttling_path = find_throttling_file(pid), .counts_from_zero = from_zero};
}

void gauges_deinit(struct gauges *gauges) {
    ARRAY_FREE(gauges->cpus);
    free(gauges->throttling_path);
}

static void put(const struct reading *reading, enum counter_kind kind, uint64_t cpu, uint64_t value) {
    if (reading->writer && value)
        capture_write(reading->writer, RECORD_COUNTER,
                      &(struct counter_record){reading->time_ns, kind, cpu, value});
}

/* A child's counts drop out of the sum when it ends, and come back when its parent has waited for it. */
static void put_growth(const struct reading *reading, enum counter_kind kind, uint64_t cpu, uint64_t total,
                       uint64_t *highest) {
    put(reading, kind, cpu, elapsed_ns(*highest, total));
    *highest = GREATER(*highest, total);
}

static void read_cpus(const struct reading *reading) {
    enum { USER, NICE, SYSTEM, IDLE, WAITING, INTERRUPTS, SOFT_INTERRUPTS, STOLEN, FIELD_COUNT };
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    AUTO_FREE char *text = read_system_text("/proc/stat");
    for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
        uint64_t number = strtoull(at + strlen("\ncpu"), &at, 10), fields[FIELD_COUNT];
        if (number >= MOST_CPUS)
            break;
        for (int i = 0; i < FIELD_COUNT; i++)
            fields[i] = strtoull(at, &at, 10) * tick_ns;
        ARRAY_EXTEND(reading->gauges->cpus, number + 1);
        struct cpu_gauge *cpu = &reading->gauges->cpus.items[number];
        uint64_t busy_ns =
            fields[USER] + fields[NICE] + fields[SYSTEM] + fields[INTERRUPTS] + fields[SOFT_INTERRUPTS];
        /* Even an idle CPU is written, so that readers know of it. */
        put(reading, COUNTER_CPU_BUSY_NS, number, GREATER(elapsed_ns(cpu->busy_ns, busy_ns), 1));
        cpu->busy_ns = busy_ns;
        put_growth(reading, COUNTER_CPU_STOLEN_NS, number, fields[STOLEN], &cpu->stolen_ns);
        AUTO_FREE char *frequency =
            cpu->lacks_frequency || !reading->writer
                ? NULL
                : read_system_text("/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", (int)number);
        cpu->lacks_frequency = reading->writer && !frequency;
        put(reading, COUNTER_CPU_KHZ, number, procfs_field(frequency, ""));
    }
}

/* A new peak counts, even if it came and went between two readings. */
static uint64_t resident_bytes(struct process *process, const char *status) {
    uint64_t peak = procfs_field(status, "\nVmHWM:") << 10;
    bool is_new = peak > process->peak_bytes;
    process->peak_bytes = peak;
    return is_new ? peak : procfs_field(status, "\nVmRSS:") << 10;
}

static void add_process(struct process *process, uint64_t sums[COUNTER_KIND_COUNT]) {
    pid_t pid = process->pid;
    struct task_status status;
    if (!procfs_status(pid, 0, &status))
        return;
    AUTO_FREE char *memory = read_system_text("/proc/%d/status", pid);
    AUTO_FREE char *transfers = read_system_text("/proc/%d/io", pid);
    sums[COUNTER_MINOR_FAULTS] += status.minor_faults;
    sums[COUNTER_MAJOR_FAULTS] += status.major_faults;
    sums[COUNTER_RESIDENT_BYTES] += resident_bytes(process, memory);
    sums[COUNTER_SWAPPED_BYTES] += procfs_field(memory, "\nVmSwap:") << 10;
    sums[COUNTER_READ_BYTES] += procfs_field(transfers, "rchar:");
    sums[COUNTER_WRITTEN_BYTES] += procfs_field(transfers, "wchar:");
    sums[COUNTER_READ_CALLS] += procfs_field(transfers, "syscr:");
    sums[COUNTER_WRITE_CALLS] += procfs_field(transfers, "syscw:");
    sums[COUNTER_DISK_READ_BYTES] += procfs_field(transfers, "\nread_bytes:");
    sums[COUNTER_DISK_WRITTEN_BYTES] += procfs_field(transfers, "\nwrite_bytes:");
}

static void read_processes(const struct reading *reading, const struct tasks *tasks) {
    uint64_t sums[COUNTER_KIND_COUNT] = {0};
    struct process *process;
    for (size_t position = 0; (process = map_next_pointer(&tasks->processes, &position));)
        if (process->living_count || process->pid == tasks->first_pid)
            add_process(process, sums);
    put(reading, COUNTER_RESIDENT_BYTES, 0, sums[COUNTER_RESIDENT_BYTES]);
    put(reading, COUNTER_SWAPPED_BYTES, 0, sums[COUNTER_SWAPPED_BYTES]);
    for (enum counter_kind kind = COUNTER_MINOR_FAULTS; kind < COUNTER_KIND_COUNT; kind++)
        if (kind != COUNTER_THROTTLED_NS)
            put_growth(reading, kind, 0, sums[kind], &reading->gauges->totals[kind]);
}

void gauges_read(struct gauges *gauges, struct recorder *recorder) {
    uint64_t now = now_ns();
    bool is_baseline = !gauges->has_baseline || recorder->clock.is_paused;
    struct reading reading = {gauges, is_baseline ? NULL : recorder->writer, run_time(&recorder->clock, now)};
    read_cpus(&reading);
    if (gauges->has_baseline || !gauges->counts_from_zero)
        read_processes(&reading, &recorder->tasks);
    AUTO_FREE char *throttling =
        gauges->throttling_path ? read_system_text("%s", gauges->throttling_path) : NULL;
    put_growth(&reading, COUNTER_THROTTLED_NS, 0,
               procfs_field(throttling, "throttled_usec") * MICROSECOND +
                   procfs_field(throttling, "throttled_time"),
               &gauges->totals[COUNTER_THROTTLED_NS]);
    gauges->has_baseline = true;
    gauges->due_ns = now + GREATER(INTERVAL, LESSER(RESTS_PER_COST * (now_ns() - now), 8 * INTERVAL));
}
