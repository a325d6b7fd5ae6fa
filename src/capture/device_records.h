/* The records about compute devices. See records.h. */
#pragma once
#include "base/operation_kind.h"

#include <stdint.h>

struct queue_record {
    uint64_t id, pid;
    uint64_t device; /* an id that its other queues share */
    const char *device_name;
    uint64_t flags;
};

struct operation_record {
    uint64_t id, kind;
    const char *name;  /* of the kernel, or else of the API's function */
    const char *shape; /* a kernel's work sizes */
    uint64_t api;
};

enum command_flag {
    COMMAND_BLOCKS = 1,     /* and so its host time is in wait records too */
    COMMAND_IS_COMPILE = 2, /* no launch of its kernel, but the delay before a first one */
    COMMAND_IN_BACKGROUND = 4,
    COMMAND_FAILED = 8,
    COMMAND_REPEATS = 16, /* an upload of the same bytes as in the frame before */
    COMMAND_IN_MID_RUN = 32,
};

/* One call, or several from one thread and stack that came too fast to be stored one by one. */
struct command_record {
    uint64_t id, lane;
    uint64_t stack; /* twice its id, plus 1 if it is cut */
    uint64_t operation;
    uint64_t queue; /* 0 if the call itself does the work */
    uint64_t flags, count;
    uint64_t called_ns;           /* the first */
    uint64_t delay_ns, length_ns; /* from then until the work begins, and from then until it ends */
    /* Sums: in the calls, on the device, and between the two. */
    uint64_t host_ns, device_ns, queued_ns, bytes;
    uint64_t untimed_count; /* of `count`, and not in the device's times */
};

/* What a command was doing while a thread waited for it. */
enum wait_part {
    WAIT_UNTRACED,
    WAIT_RUNNING,
    WAIT_STARTING,
    WAIT_COMPILING,
    WAIT_IN_THE_WAY, /* it was running, and holding up what the thread needed */
    WAIT_PART_COUNT,
};

/* A part of one blocking call, or of several as above. */
struct device_wait_record {
    uint64_t lane, stack, called_ns;
    uint64_t command, part;
    uint64_t delay_ns, length_ns; /* as above; the waiting lies within that time */
    uint64_t waited_ns, count;
};
