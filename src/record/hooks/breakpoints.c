#include "record/hooks/breakpoints.h"

#include "base/clock.h"
#include "base/file.h"
#include "record/perf/events.h"

#include <dirent.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGEST_RING = 4 << 20, ALL_RINGS = 64 << 20, SMALLEST_RING = 8 << 10, MOST_ATTEMPTS = 20 };

static struct perf_event_attr common_attributes(uint32_t type) {
    return (struct perf_event_attr){.type = type,
                                    .size = sizeof(struct perf_event_attr),
                                    .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
                                    .sample_id_all = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

static struct perf_event_attr idle_attributes(void) {
    struct perf_event_attr attributes = common_attributes(PERF_TYPE_SOFTWARE);
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.disabled = 1;
    return attributes;
}

static void close_rings(struct breakpoints *breakpoints) {
    ARRAY_EACH (each, breakpoints->rings) {
        ring_unmap(&each->ring);
        close_fd(&each->fd);
    }
    ARRAY_FREE(breakpoints->rings);
}

/* They belong to idle events of our own, and so outlast any thread or breakpoint. */
static bool open_rings(struct breakpoints *breakpoints, int cpu_count, size_t size, int ready_fd) {
    struct perf_event_attr attributes = idle_attributes();
    attributes.watermark = 1;
    attributes.wakeup_watermark = (uint32_t)size / 8;
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        struct hit_ring each = {cpu, perf_event_open(&attributes, 0, cpu)};
        if (each.fd < 0 && errno == ENODEV)
            continue;
        if (each.fd < 0 || !ring_map(each.fd, size, &each.ring)) {
            close_fd(&each.fd);
            close_rings(breakpoints);
            return false;
        }
        each.ring.clock_offset_ns = procfs_clock_offset_ns();
        epoll_ctl(ready_fd, EPOLL_CTL_ADD, each.fd, &(struct epoll_event){EPOLLIN | EPOLLET});
        ARRAY_PUSH(breakpoints->rings, each);
    }
    return true;
}

/* Between a thread and a child that has inherited all its events, the kernel trades counts by their places in
 * two lists. Ours, added later, lie in other places, and would be mixed up with the engine's CPU totals. One
 * event that is not inherited prevents that. */
static bool set_thread_apart(struct breakpoints *breakpoints, pid_t tid) {
    struct perf_event_attr attributes = idle_attributes();
    int fd = perf_event_open(&attributes, tid, -1);
    if (fd >= 0)
        ARRAY_PUSH(breakpoints->marker_fds, fd);
    return fd >= 0;
}

static struct perf_event_attr breakpoint_attributes(void) {
    const struct arch *arch = arch_by_id(ARCH_X86_64);
    struct perf_event_attr attributes = common_attributes(PERF_TYPE_BREAKPOINT);
    attributes.bp_type = HW_BREAKPOINT_X;
    attributes.bp_len = sizeof(long);
    attributes.sample_period = attributes.inherit = attributes.remove_on_exec = 1;
    attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = register_bit(arch->perf_number[arch->stack_pointer]) |
                                  register_bit(arch->perf_number[arch->program_counter]);
    attributes.sample_stack_user = sizeof(uint64_t);
    return attributes;
}

static void do_nothing(void) {
    __asm__ volatile("");
}

uint64_t measure_hit_cost_ns(void) {
    enum { CALLS = 31 };
    void (*volatile watched)(void) = do_nothing;
    struct perf_event_attr attributes = breakpoint_attributes();
    attributes.inherit = 0;
    attributes.bp_addr = (uintptr_t)watched;
    AUTO_CLOSE int fd = perf_event_open(&attributes, 0, -1);
    struct ring ring;
    if (fd < 0 || !ring_map(fd, SMALLEST_RING, &ring))
        return 0;
    uint64_t costs[CALLS];
    for (size_t i = 0; i < CALLS; i++) {
        uint64_t start = now_ns();
        watched();
        costs[i] = now_ns() - start;
    }
    bool was_hit = ring_refresh(&ring);
    ring_unmap(&ring);
    qsort(costs, CALLS, sizeof *costs, compare_leading_keys);
    return was_hit ? costs[CALLS / 2] : 0;
}

/* Returns 0 or an errno. */
static int arm_thread(struct breakpoints *breakpoints, pid_t tid) {
    if (!set_thread_apart(breakpoints, tid))
        return errno == ESRCH ? 0 : errno;
    struct perf_event_attr attributes = breakpoint_attributes();
    for (size_t i = 0; i < breakpoints->count; i++) {
        attributes.bp_addr = breakpoints->items[i].address;
        ARRAY_EACH (each, breakpoints->rings) {
            /* With its ring from the start, or the first hits would count as lost. */
            int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, each->cpu, each->fd,
                                  PERF_FLAG_FD_CLOEXEC | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
            if (fd < 0)
                return errno == ESRCH ? 0 : errno;
            ARRAY_PUSH(breakpoints->items[i].fds, fd);
        }
    }
    return 0;
}

struct thread_ids {
    pid_t *items;
    size_t count, capacity;
};

/* Returns whether any was not yet listed. */
static bool add_threads(pid_t pid, struct map *listed, struct thread_ids *threads) {
    size_t before = threads->count;
    AUTO_FREE char *path = format_text("/proc/%d/task", pid);
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid && !map_id(listed, (uint64_t)tid)) {
            map_put_id(listed, (uint64_t)tid, 1);
            ARRAY_PUSH(*threads, tid);
        }
    }
    if (folder)
        closedir(folder);
    return threads->count > before;
}

/* A thread that is born meanwhile may have inherited all, some or none, and then this gives EAGAIN. */
static int arm_process(struct breakpoints *breakpoints, pid_t pid) {
    AUTO_MAP listed = {0};
    struct thread_ids threads = {0};
    int failure = add_threads(pid, &listed, &threads) ? 0 : ESRCH;
    for (size_t i = 0; i < threads.count && !failure; i++)
        failure = arm_thread(breakpoints, threads.items[i]);
    if (!failure && add_threads(pid, &listed, &threads))
        failure = EAGAIN;
    ARRAY_FREE(threads);
    return failure;
}

static const char *explain(int failure) {
    return failure == EAGAIN   ? "it starts threads too fast for them to be set"
           : failure == ENOSPC ? "a debugger or another profiler is using them"
           : failure == EMFILE ? "there are too few descriptors for them (raise `ulimit -n`)"
           : failure == EINVAL ? "they need Linux 5.13 or later"
                               : "this machine refuses them";
}

static void ignore_hit(void *context, const struct breakpoint_hit *hit) {
    (void)context;
    (void)hit;
}

const char *breakpoints_arm(struct breakpoints *breakpoints, pid_t pid, int ready_fd) {
    int cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF);
    size_t size = LARGEST_RING;
    while (size * (size_t)cpu_count > ALL_RINGS || !open_rings(breakpoints, cpu_count, size, ready_fd))
        if ((size /= 2) < SMALLEST_RING)
            return "there is no locked memory for their buffers (raise `ulimit -l`)";
    int failure = EAGAIN;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && failure == EAGAIN; attempt++) {
        if (!(failure = arm_process(breakpoints, pid)))
            return NULL;
        for (size_t i = 0; i < breakpoints->count; i++)
            breakpoint_remove(&breakpoints->items[i]);
        breakpoints_drain(breakpoints, NEVER, ignore_hit, NULL);
    }
    breakpoints_close(breakpoints);
    return explain(failure);
}

static struct breakpoint_hit decode_hit(const struct ring_record *record) {
    struct cursor body = cursor_over(record->body);
    struct breakpoint_hit hit = {record->time_ns};
    hit.pid = (pid_t)cursor_u32(&body);
    hit.tid = (pid_t)cursor_u32(&body);
    cursor_take(&body, 3 * sizeof(uint64_t)); /* the time, the event's id and the registers' ABI */
    hit.stack_pointer = cursor_u64(&body);
    hit.address = cursor_u64(&body);
    struct cursor stack = cursor_over(cursor_take(&body, cursor_u64(&body)));
    hit.stack_word = cursor_u64(&body) ? cursor_u64(&stack) : 0;
    return hit;
}

static struct ring *earliest_ring(struct breakpoints *breakpoints, uint64_t until_ns) {
    struct ring *earliest = NULL;
    ARRAY_EACH (each, breakpoints->rings) {
        const struct ring_record *record = ring_peek(&each->ring);
        if (record && record->time_ns < until_ns) {
            earliest = &each->ring;
            until_ns = record->time_ns;
        }
    }
    return earliest;
}

size_t breakpoints_drain(struct breakpoints *breakpoints, uint64_t until_ns,
                         void (*visit)(void *context, const struct breakpoint_hit *hit), void *context) {
    ARRAY_EACH (each, breakpoints->rings)
        ring_refresh(&each->ring);
    size_t count = 0;
    for (struct ring *ring; (ring = earliest_ring(breakpoints, until_ns)); ring_advance(ring), count++) {
        if (ring_peek(ring)->type != PERF_RECORD_SAMPLE)
            continue;
        struct breakpoint_hit hit = decode_hit(ring_peek(ring));
        for (; hit.breakpoint < breakpoints->count; hit.breakpoint++) {
            struct breakpoint *breakpoint = &breakpoints->items[hit.breakpoint];
            if (breakpoint->address == hit.address && breakpoint->fds.count) {
                breakpoint->hit_count++;
                visit(context, &hit);
            }
        }
    }
    return count;
}

void breakpoints_stop(const struct breakpoints *breakpoints) {
    for (size_t i = 0; i < breakpoints->count; i++)
        ARRAY_EACH (fd, breakpoints->items[i].fds)
            ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool breakpoint_lost_nothing(const struct breakpoint *breakpoint) {
    uint64_t total = 0, count;
    ARRAY_EACH (fd, breakpoint->fds)
        total += read(*fd, &count, sizeof count) == sizeof count ? count : 0;
    return total <= breakpoint->hit_count;
}

void breakpoint_remove(struct breakpoint *breakpoint) {
    ARRAY_EACH (fd, breakpoint->fds)
        close_fd(fd);
    ARRAY_FREE(breakpoint->fds);
}

void breakpoints_close(struct breakpoints *breakpoints) {
    for (size_t i = 0; i < breakpoints->count; i++)
        breakpoint_remove(&breakpoints->items[i]);
    close_rings(breakpoints);
    ARRAY_EACH (fd, breakpoints->marker_fds)
        close_fd(fd);
    ARRAY_FREE(breakpoints->marker_fds);
    breakpoints->count = 0;
}
