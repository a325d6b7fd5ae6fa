#include "record/perf/events.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/period.h"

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
                  : role == RING_TASKS ? LESSER(samples / 2, samples > 4 << 20 ? 512 << 10 : 256 << 10)
                                       : LESSER(samples / 4, 128 << 10);
    return GREATER(size, (size_t)sysconf(_SC_PAGESIZE));
}

static void choose_event(const struct perf_events *events, const struct chosen_event *chosen,
                         struct perf_event_attr *attributes) {
    attributes->type = chosen->type;
    attributes->config = chosen->config;
    attributes->freq = 1;
    attributes->sample_freq = LESSER(SECOND / events->period_ns + 1, 4000);
    attributes->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
}

struct perf_event_attr perf_event_attributes(const struct perf_events *events, enum event_role role) {
    /* A child's events are enabled at each exec for ever, so only those that are always on may ask for that.
     */
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
        .sample_id_all = 1,
        .disabled = role != EVENT_TASKS || !events->is_attached,
        .enable_on_exec = role == EVENT_TASKS,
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
        attributes.inherit_stat = events->reports_totals;
        attributes.wakeup_watermark = (uint32_t)ring_size(events, RING_TOTALS) / 4;
    } else {
        attributes.sample_period = events->period_ns;
        attributes.sample_type |=
            PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attributes.sample_regs_user = events->register_mask;
        attributes.sample_stack_user = events->copy_bytes[role < EVENT_TASKS ? role : EVENT_LARGE_SAMPLES];
        attributes.exclude_callchain_user = 1;
        attributes.exclude_callchain_kernel = !events->samples_kernel;
        attributes.read_format = events->counts_lost ? PERF_FORMAT_LOST : 0;
        attributes.wakeup_watermark = (uint32_t)events->sample_ring_size / 4;
    }
    if (role >= EVENT_FIRST_CHOSEN)
        choose_event(events, &events->chosen[role - EVENT_FIRST_CHOSEN], &attributes);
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
                    "cannot open perf events: %s. They take up to five for each CPU, and when attaching for "
                    "each thread; raise `ulimit -n`.",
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
            ARRAY_PUSH(events->cpus, (struct cpu_rings){(int)cpu});
    }
}

static bool probe_chosen(struct perf_events *events, const struct event_names *names, pid_t pid,
                         struct error *error) {
    for (size_t i = 0; i < names->count; i++, events->chosen_count++) {
        struct chosen_event *chosen = &events->chosen[i];
        if (!chosen_event_named(names->items[i], chosen, error))
            return false;
        if (chosen->happens_in_kernel && !events->samples_kernel)
            return FAIL(error,
                        "%s happen in the kernel, where only root may count. Run whyslow as root, or see "
                        "`whyslow report --waits`.",
                        chosen->name);
        if (!can_open(events, (enum event_role)(EVENT_FIRST_CHOSEN + i), pid))
            return FAIL(error,
                        "this machine has no counter for %s (%s). Most virtual machines have no hardware "
                        "counters. Leave out -e: "
                        "times need none, and neither does -e page-faults.",
                        chosen->name, strerror(errno));
    }
    return true;
}

static void close_all(struct perf_events *events) {
    ARRAY_EACH (cpu, events->cpus)
        for (int role = 0; role < RING_COUNT; role++)
            ring_unmap(&cpu->rings[role]);
    ARRAY_EACH (event, events->open)
        close_fd(&event->fd);
    events->open.count = 0;
}

enum opening { OPENED, NO_SUCH_CPU, NO_MEMORY, REFUSED };

static enum opening open_event(struct perf_events *events, enum event_role role, pid_t pid,
                               struct cpu_rings *cpu) {
    struct perf_event_attr attributes = perf_event_attributes(events, role);
    int fd = perf_event_open(&attributes, pid, cpu->cpu);
    /* On a machine with two kinds of core, an event may exist on only one kind. */
    if (fd < 0 && role >= EVENT_FIRST_CHOSEN && errno == ENOENT)
        return OPENED;
    if (fd < 0)
        return errno == ENODEV || (errno == EINVAL && !role && cpu->cpu) ? NO_SUCH_CPU : REFUSED;
    ARRAY_PUSH(events->open, (struct open_event){fd, role});
    uint64_t id;
    if (role >= EVENT_FIRST_CHOSEN && !ioctl(fd, PERF_EVENT_IOC_ID, &id))
        map_put_id(&events->chosen_by_id, id, role - EVENT_FIRST_CHOSEN + 1);

    enum ring_role ring = role == EVENT_TASKS    ? RING_TASKS
                          : role == EVENT_TOTALS ? RING_TOTALS
                                                 : RING_SAMPLES;
    if (cpu->rings[ring].control)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->owners[ring]) ? REFUSED : OPENED;
    cpu->owners[ring] = fd;
    return ring_map(fd, ring_size(events, ring), &cpu->rings[ring]) ? OPENED
           : errno == ENODEV                                        ? NO_SUCH_CPU
                                                                    : NO_MEMORY;
}

static bool is_needed(const struct perf_events *events, enum event_role role) {
    if (role == EVENT_TOTALS)
        return events->reports_totals || events->chosen_count;
    return role >= EVENT_TASKS || events->copy_bytes[role];
}

static enum opening open_all(struct perf_events *events, pid_t pid) {
    enum opening result = NO_SUCH_CPU;
    ARRAY_EACH (cpu, events->cpus) {
        for (enum event_role role = 0; role < EVENT_FIRST_CHOSEN + events->chosen_count && !cpu->is_absent;
             role++) {
            enum opening opening = is_needed(events, role) ? open_event(events, role, pid, cpu) : OPENED;
            cpu->is_absent = opening == NO_SUCH_CPU;
            if (!cpu->is_absent && (result = opening) != OPENED)
                return result;
        }
    }
    return result;
}

static void size_sample_rings(struct perf_events *events, size_t size) {
    events->sample_ring_size = size;
    events->copy_bytes[COPY_LARGE] = (uint32_t)LESSER(LARGEST_COPY, size / 5 / 8 * 8 - 256);
    events->copy_bytes[COPY_SMALL] = (uint32_t)LESSER(USUAL_SMALL_COPY, size / 16);
    /* A recorder without privileges can be kept from the CPU for most of a second. */
    bool tiny_pays =
        (events->period_ns < 400 * MICROSECOND || geteuid()) && events->copy_bytes[COPY_SMALL] > TINY_COPY;
    events->copy_bytes[COPY_TINY] = tiny_pays ? TINY_COPY : 0;
}

/* A sample takes the whole size of its copy in the ring, however little stack there is. */
static size_t wanted_ring_size(const struct perf_events *events) {
    uint64_t for_a_tenth_of_a_second = SECOND / 10 / events->period_ns * LARGEST_COPY;
    size_t size = USUAL_SAMPLE_RING;
    while (size < for_a_tenth_of_a_second && 2 * size * events->cpus.count <= ALL_SAMPLE_RINGS)
        size *= 2;
    return size;
}

/* The kernel lowers it by itself where interrupts are slow. */
static long long highest_rate_hz(void) {
    long long limit = read_system_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
    return GREATER(limit, 1);
}

static uint64_t period_for(const struct engine_request *request) {
    long long limit = highest_rate_hz();
    bool is_too_short = request->may_lower_rate && SECOND / request->period_ns >= (uint64_t)limit;
    return is_too_short ? choose_period_ns((double)limit, now_ns()) : request->period_ns;
}

static bool is_allowed_rate(uint64_t period_ns, struct error *error) {
    long long limit = highest_rate_hz();
    return SECOND / period_ns <= (uint64_t)limit || FAIL(error,
                                                         "this kernel allows %lld samples a second. Use -F "
                                                         "%lld, or raise kernel.perf_event_max_sample_rate.",
                                                         limit, limit);
}

bool perf_events_open(const struct engine_request *request, struct perf_events *events,
                      enum engine_failure *failure, struct error *error) {
    *events = (struct perf_events){.arch = arch_of_host(sizeof(void *)),
                                   .period_ns = period_for(request),
                                   .is_attached = request->running,
                                   .reports_totals = request->agent_obstacle};
    pid_t pid = request->running ? request->running : request->seed;
    if (!events->arch)
        return FAIL(error, "this version records only on x86 and ARM processors.");
    for (unsigned number = 0; number < events->arch->register_count; number++)
        events->register_mask |= register_bit(events->arch->perf_number[number]);
    list_cpus(events);
    size_sample_rings(events, wanted_ring_size(events));
    if (!probe_kernel(events, pid, error))
        return false;
    if (!is_allowed_rate(events->period_ns, error) || !probe_chosen(events, &request->events, pid, error)) {
        *failure = ENGINE_MISUSED;
        return false;
    }

    enum opening result;
    while ((result = open_all(events, pid)) == NO_MEMORY && events->sample_ring_size > SMALLEST_SAMPLE_RING) {
        close_all(events);
        size_sample_rings(events, events->sample_ring_size / 2);
        events->is_short_of_memory = true;
    }
    if (result == NO_MEMORY)
        return FAIL(
            error,
            "there is no locked memory for perf's buffers (%s). Raise `ulimit -l`, or end other profilers.",
            strerror(errno));
    return result == OPENED || explain_refusal(errno, error);
}

bool perf_events_add(struct perf_events *events, pid_t tid, struct error *error) {
    /* A child may have gained privileges. Its time is still in the ledger. */
    return open_all(events, tid) == OPENED || errno == ESRCH || errno == EACCES ||
           explain_refusal(errno, error);
}

void perf_events_close(struct perf_events *events) {
    close_all(events);
    ARRAY_FREE(events->cpus);
    ARRAY_FREE(events->open);
    map_deinit(&events->chosen_by_id);
}

void perf_events_use_copy(struct perf_events *events, enum copy_size size) {
    ARRAY_EACH (event, events->open)
        if (event->role < EVENT_TASKS && event->role != (enum event_role)size)
            ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
    ARRAY_EACH (event, events->open)
        if (event->role < EVENT_TASKS && event->role == (enum event_role)size)
            ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void perf_events_bequeath_period(const struct perf_events *events, uint64_t period_ns) {
    ARRAY_EACH (event, events->open)
        if (event->role < EVENT_TASKS)
            ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &period_ns);
}

void perf_events_switch(struct perf_events *events, bool is_on, enum copy_size size) {
    ARRAY_EACH (event, events->open) {
        bool is_wanted = is_on && (event->role > EVENT_TASKS || event->role == (enum event_role)size);
        if (event->role != EVENT_TASKS && (is_wanted || !is_on))
            ioctl(event->fd, is_wanted ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

uint64_t perf_events_lost_samples(const struct perf_events *events) {
    uint64_t lost = 0, count_and_lost[2];
    ARRAY_EACH (event, events->open)
        if (events->counts_lost && event->role < EVENT_TASKS &&
            read(event->fd, count_and_lost, sizeof count_and_lost) == sizeof count_and_lost)
            lost += count_and_lost[1];
    return lost;
}

struct event_record perf_events_count(const struct perf_events *events, size_t chosen) {
    struct {
        uint64_t count, enabled_ns, running_ns;
    } reading;
    struct event_record record = {chosen + 1, events->chosen[chosen].name};
    double running_ns = 0, cpu_ns = 0;
    ARRAY_EACH (event, events->open) {
        if (event->role == EVENT_TOTALS && read(event->fd, &reading.count, sizeof reading.count) > 0)
            cpu_ns += (double)reading.count;
        if (event->role == EVENT_FIRST_CHOSEN + chosen &&
            read(event->fd, &reading, sizeof reading) == sizeof reading) {
            record.count += reading.count;
            running_ns += (double)reading.running_ns;
        }
    }
    /* With more events than counters, the kernel has them take turns. Software events need no counter. */
    bool takes_turns = events->chosen[chosen].type != PERF_TYPE_SOFTWARE && running_ns < 0.98 * cpu_ns;
    record.counted_ppm = takes_turns ? (uint64_t)(1e6 * running_ns / cpu_ns) : 1000000;
    return record;
}
