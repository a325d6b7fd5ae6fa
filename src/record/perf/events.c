#include "record/perf/events.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST_COPY = 65528, /* the kernel's limit */
    USUAL_SMALL_COPY = 16 << 10,
    TINY_COPY = 2048,
    ALL_SAMPLE_RINGS = 64 << 20,
    SMALLEST_SAMPLE_RING = 32 << 10,
    USUAL_SAMPLE_RING = 512 << 10,
    MAX_CPUS = 8192,
};

int perf_event_open(struct perf_event_attr *attributes, pid_t pid, int cpu) {
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Without privileges or `ulimit -l`, the kernel grants 129 pages for each CPU: 65 + 33 + 17 fit in that. */
static size_t ring_size(const struct perf_events *events, enum ring_role role) {
    size_t samples = events->sample_ring_size;
    size_t size = role == RING_SAMPLES ? samples
                  : role == RING_TASKS ? LESSER(samples / 2, 512 << 10)
                                       : LESSER(samples / 4, 128 << 10);
    return GREATER(size, (size_t)sysconf(_SC_PAGESIZE));
}

struct perf_event_attr perf_event_attributes(const struct perf_events *events, enum event_role role) {
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = 1,
        .disabled = 1,
        .enable_on_exec = role != EVENT_SMALL_SAMPLES && role != EVENT_TINY_SAMPLES,
        .inherit = 1,
        .exclude_kernel = !events->samples_kernel,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
    };
    if (role == EVENT_TASKS) {
        attributes.config = PERF_COUNT_SW_DUMMY;
        attributes.mmap = attributes.mmap2 = attributes.comm = attributes.comm_exec = attributes.task = 1;
        attributes.build_id = events->reports_build_ids;
        attributes.wakeup_watermark = 1; /* a file has to be opened before it is deleted */
    } else if (role == EVENT_TOTALS) {
        attributes.inherit_stat = 1;
        attributes.wakeup_watermark = (uint32_t)ring_size(events, RING_TOTALS) / 4;
    } else {
        attributes.sample_period = events->period_ns;
        attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = events->register_mask;
        attributes.sample_stack_user = events->copy_bytes[role];
        attributes.read_format = events->counts_lost ? PERF_FORMAT_LOST : 0;
        attributes.wakeup_watermark = (uint32_t)events->sample_ring_size / 4;
    }
    return attributes;
}

static bool can_open(const struct perf_events *events, enum event_role role, pid_t pid) {
    struct perf_event_attr attributes = perf_event_attributes(events, role);
    AUTO_CLOSE int fd = perf_event_open(&attributes, pid, -1);
    return fd >= 0;
}

static bool explain_refusal(int cause, struct error *error) {
    long long paranoia = read_system_number("/proc/sys/kernel/perf_event_paranoid", 0);
    if (cause == EMFILE || cause == ENFILE)
        return FAIL(error,
                    "cannot open perf events: %s. They take up to five for each CPU; raise `ulimit -n`.",
                    strerror(cause));
    if (cause == EACCES && paranoia > 2)
        return FAIL(
            error,
            "this machine does not let ordinary users use perf events (kernel.perf_event_paranoid is %lld). "
            "Allow it with `sudo sysctl kernel.perf_event_paranoid=2`, or run whyslow as root.",
            paranoia);
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return FAIL(
            error,
            "perf events are refused here: %s. In a container, start it with --cap-add PERFMON, or with a "
            "seccomp profile that allows perf_event_open.",
            strerror(cause));
    return FAIL(
        error,
        "cannot open perf events: %s. whyslow needs Linux 4.1 or later, built with CONFIG_PERF_EVENTS.",
        strerror(cause));
}

static bool probe_kernel(struct perf_events *events, pid_t pid, struct error *error) {
    if (!can_open(events, EVENT_LARGE_SAMPLES, pid))
        return explain_refusal(errno, error);
    events->samples_kernel = true;
    events->samples_kernel = can_open(events, EVENT_LARGE_SAMPLES, pid);
    events->counts_lost = true;
    events->counts_lost = can_open(events, EVENT_LARGE_SAMPLES, pid);
    events->reports_build_ids = true;
    events->reports_build_ids = can_open(events, EVENT_TASKS, pid);
    return true;
}

/* Offline CPUs are included, since they may come online while the program runs. */
static void list_cpus(struct perf_events *events) {
    AUTO_FREE char *list = read_system_text("/sys/devices/system/cpu/present");
    if (!list || *list < '0' || *list > '9') {
        free(list);
        list = format_text("0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
    }
    for (char *rest = list, *range; (range = strsep(&rest, ","));) {
        long first = strtol(range, &range, 10), last = *range == '-' ? strtol(range + 1, NULL, 10) : first;
        for (long cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++)
            ARRAY_PUSH(events->cpus, (struct cpu_events){(int)cpu, {-1, -1, -1, -1, -1}});
    }
}

static void close_cpu(struct cpu_events *cpu) {
    for (enum ring_role role = 0; role < RING_COUNT; role++)
        ring_unmap(&cpu->rings[role]);
    for (enum event_role role = 0; role < EVENT_COUNT; role++)
        close_fd(&cpu->fds[role]);
}

enum opening { OPENED, NO_SUCH_CPU, NO_MEMORY, REFUSED };

static enum opening open_cpu(const struct perf_events *events, pid_t pid, struct cpu_events *cpu) {
    for (enum event_role role = 0; role < EVENT_COUNT; role++) {
        if (role <= EVENT_TINY_SAMPLES && !events->copy_bytes[role])
            continue;
        struct perf_event_attr attributes = perf_event_attributes(events, role);
        cpu->fds[role] = perf_event_open(&attributes, pid, cpu->cpu);
        if (cpu->fds[role] < 0)
            return errno == ENODEV || (errno == EINVAL && !role && cpu->cpu) ? NO_SUCH_CPU : REFUSED;
    }
    static const enum event_role owners[RING_COUNT] = {EVENT_TASKS, EVENT_TOTALS, EVENT_LARGE_SAMPLES};
    for (enum ring_role role = 0; role < RING_COUNT; role++)
        if (!ring_map(cpu->fds[owners[role]], ring_size(events, role), &cpu->rings[role]))
            return errno == ENODEV ? NO_SUCH_CPU : NO_MEMORY;
    for (int size = COPY_SMALL; size < COPY_SIZE_COUNT; size++)
        if (cpu->fds[size] >= 0 && ioctl(cpu->fds[size], PERF_EVENT_IOC_SET_OUTPUT, cpu->fds[COPY_LARGE]))
            return REFUSED;
    return OPENED;
}

static void size_sample_rings(struct perf_events *events, size_t size) {
    events->sample_ring_size = size;
    events->copy_bytes[COPY_LARGE] = (uint32_t)LESSER(LARGEST_COPY, size / 5 / 8 * 8 - 256);
    events->copy_bytes[COPY_SMALL] = (uint32_t)LESSER(USUAL_SMALL_COPY, size / 16);
    bool tiny_pays = events->period_ns < 400 * MICROSECOND && events->copy_bytes[COPY_SMALL] > TINY_COPY;
    events->copy_bytes[COPY_TINY] = tiny_pays ? TINY_COPY : 0;
}

static enum opening open_all(struct perf_events *events, pid_t pid) {
    enum opening result = NO_SUCH_CPU;
    ARRAY_EACH (cpu, events->cpus) {
        enum opening opening = open_cpu(events, pid, cpu);
        if (opening == NO_SUCH_CPU)
            close_cpu(cpu);
        else if ((result = opening) != OPENED)
            break;
    }
    return result;
}

/* A sample takes the whole size of its copy in the ring, however little stack there is. */
static size_t wanted_ring_size(const struct perf_events *events) {
    uint64_t for_a_tenth_of_a_second = SECOND / 10 / events->period_ns * LARGEST_COPY;
    size_t size = USUAL_SAMPLE_RING;
    while (size < for_a_tenth_of_a_second && 2 * size * events->cpus.count <= ALL_SAMPLE_RINGS)
        size *= 2;
    return size;
}

bool perf_events_open(const struct engine_request *request, struct perf_events *events, struct error *error) {
    *events = (struct perf_events){.arch = arch_of_host(sizeof(void *)), .period_ns = request->period_ns};
    if (!events->arch)
        return FAIL(error, "this version records only on x86.");
    for (unsigned number = 0; number < events->arch->register_count; number++)
        events->register_mask |= register_bit(events->arch->perf_number[number]);
    long long rate_limit = read_system_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
    if (SECOND / request->period_ns > (uint64_t)rate_limit)
        return FAIL(error,
                    "this kernel allows %lld samples a second. Use -F %lld, or raise "
                    "kernel.perf_event_max_sample_rate.",
                    rate_limit, rate_limit);
    list_cpus(events);
    size_sample_rings(events, wanted_ring_size(events));
    if (!probe_kernel(events, request->seed, error))
        return false;

    enum opening result;
    while ((result = open_all(events, request->seed)) == NO_MEMORY &&
           events->sample_ring_size > SMALLEST_SAMPLE_RING) {
        ARRAY_EACH (cpu, events->cpus)
            close_cpu(cpu);
        size_sample_rings(events, events->sample_ring_size / 2);
        events->is_short_of_memory = true;
    }
    if (result == NO_MEMORY)
        return FAIL(
            error,
            "cannot lock memory for the sample buffers: %s. Raise `ulimit -l`, or end other profilers.",
            strerror(errno));
    return result == OPENED || explain_refusal(errno, error);
}

void perf_events_close(struct perf_events *events) {
    ARRAY_EACH (cpu, events->cpus)
        close_cpu(cpu);
    ARRAY_FREE(events->cpus);
}

void perf_events_use_copy(struct perf_events *events, enum copy_size size) {
    ARRAY_EACH (cpu, events->cpus) {
        for (enum copy_size other = 0; other < COPY_SIZE_COUNT; other++)
            if (other != size && cpu->fds[other] >= 0)
                ioctl(cpu->fds[other], PERF_EVENT_IOC_DISABLE, 0);
        ioctl(cpu->fds[size], PERF_EVENT_IOC_ENABLE, 0);
    }
}

void perf_events_disable(struct perf_events *events) {
    ARRAY_EACH (cpu, events->cpus)
        for (enum event_role role = 0; role < EVENT_COUNT; role++)
            ioctl(cpu->fds[role], PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_events_lost_samples(const struct perf_events *events) {
    uint64_t lost = 0;
    ARRAY_EACH (cpu, events->cpus) {
        for (int size = COPY_LARGE; size < COPY_SIZE_COUNT && events->counts_lost; size++) {
            uint64_t count_and_lost[2];
            if (read(cpu->fds[size], count_and_lost, sizeof count_and_lost) == sizeof count_and_lost)
                lost += count_and_lost[1];
        }
    }
    return lost;
}
