/* What a program asked of compute devices. Ids are indexes, and item 0 of `queues` and `operations` stands
 * for none. A device's time is beside the threads', and is no part of any CPU time. */
#pragma once
#include "base/memory.h"
#include "capture/device_records.h"

struct profile_queue {
    const char *device_name;
    uint64_t pid, device, flags;
    uint64_t commands;
    double device_s;
};

struct device_cost {
    uint64_t calls, untimed_calls, bytes;
    double device_s, queued_s;
    double host_s; /* in calls that did not block */
    double runs;   /* the timed commands that `device_s` is of; a filter may take a part of one */
};

/* An operation's cost for one set of work sizes, or from one place. */
struct operation_part {
    const char *name; /* the sizes, or what `asker` is in a command */
    uint32_t node, stage;
    struct device_cost cost;
};

struct operation_parts {
    struct operation_part *items; /* the costliest first */
    size_t count, capacity;
};

/* A kernel, or a function of the API. */
struct device_operation {
    const char *name;
    enum device_operation_kind kind;
    struct device_cost cost;
    double compile_s; /* for a kernel: estimated, at its first launches */
    double squares;   /* the sum of those of its calls' device times */
    uint64_t failed_builds;
    struct operation_parts shapes, places;
};

/* Who made a call. */
struct device_caller {
    uint32_t node;            /* the whole stack */
    uint32_t user_node;       /* its innermost frame in the program's own code; 0 if there is none */
    uint32_t context, thread; /* which may be NO_THREAD */
    const char *name;         /* of its innermost stage, or else of that frame */
};

/* One command, or several like ones that lie within its times. */
struct device_command {
    uint64_t start_ns, end_ns, called_ns;
    uint32_t queue, operation, flags;
    const char *shape;
    struct device_caller caller;
    struct device_cost cost; /* a build's time is its host time */
};

/* A part of one blocking call, or of several. */
struct device_wait {
    uint64_t start_ns, end_ns, count;
    double seconds;
    struct device_caller waiter, queuer;
    uint32_t operation;
    enum wait_part part;
};

struct device_waits {
    struct device_wait *items;
    size_t count, capacity;
};

struct profile_devices {
    ARRAY(struct profile_queue) queues;
    ARRAY(struct device_operation) operations; /* empty if the program used no device */
    ARRAY(struct device_command) commands;     /* by queue and then by start */
    struct device_waits waits;
    struct device_waits wait_sums; /* by the two places and the operation; the longest first */
    double driver_cpu_s;           /* of the drivers' own threads, which is in no stage's */
};

struct device_totals {
    double kernel_s, transfer_s, waited_s;
    double compile_s, first_launch_s; /* the first includes the second */
    uint64_t launches, uploads, downloads, builds, failed_builds;
    uint64_t to_device_bytes, to_host_bytes;
    uint64_t mapped_bytes; /* the part of those two that need not have been copied */
    bool is_on_cpu;
};

static inline bool has_devices(const struct profile_devices *devices) {
    return devices->operations.count > 1;
}

/* A transfer that its call makes by itself has no time on the device. */
static inline double operation_s(const struct device_operation *operation, const struct device_cost *cost) {
    return operation->kind >= OPERATION_BUILD ||
                   (is_transfer(operation->kind) && cost->device_s == 0 && !cost->untimed_calls)
               ? cost->host_s
               : cost->device_s;
}

void device_cost_add(struct device_cost *sum, const struct device_cost *more);
struct device_totals device_totals_of(const struct profile_devices *devices);
struct profile;
/* Works out the sums from the commands and the waits. */
void devices_add_up(const struct profile *profile, struct profile_devices *devices);
void devices_deinit(struct profile_devices *devices);
