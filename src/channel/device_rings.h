/* Shared memory through which the OpenCL layer and the GL library tell the recorder of each command.
 *
 * Commands can come a hundred times as often as samples, so a process has a ring of its own, which its
 * threads write in turn. A full ring drops notes and holds nobody up. What the notes refer to by id goes
 * through the channel first, where it keeps its order with mappings and Python code. Ids start at 1, and are
 * a ring's own. */
#pragma once
#include "base/operation_kind.h"

#include <stdint.h>

enum { DEVICE_RING_COUNT = 256, NOTES_IN_RING = 1 << 16 };
enum { MOST_SITE_FRAMES = 256, MOST_OPERATIONS = 1 << 16, MOST_QUEUES = 1 << 16, MOST_NEEDS = 16 };

enum device_note_kind {
    DEVICE_CALLED = 1, /* a call has returned */
    DEVICE_NEEDS,      /* it named the event of another command */
    DEVICE_FINISHED,
    /* For these, `command` is the number of a frame. */
    DEVICE_FRAME_COUNTS, /* it comes just before the next */
    DEVICE_FRAME,        /* flags: of enum gl_frame_flag */
    DEVICE_GPU_TIME,     /* of a part of it. status: 1 if that is not known */
};

enum device_call_flag {
    DEVICE_BLOCKS = 1,         /* the call returned only when the command was complete */
    DEVICE_NEEDS_QUEUE = 2,    /* all that came before it, even out of order */
    DEVICE_IS_BARRIER = 4,     /* all that comes after needs it */
    DEVICE_NEEDS_HOST = 8,     /* it names an event that the program sets */
    DEVICE_IN_BACKGROUND = 16, /* a build that went on after its call */
    DEVICE_REPEATS = 32,       /* an upload of the same bytes as in the frame before */
    DEVICE_IN_MID_RUN = 64,    /* a build after the first frames */
};

struct device_note {
    uint64_t time_ns;
    uint64_t command; /* in the order in which the calls began */
    uint16_t kind, flags;
    int32_t status; /* an OpenCL error, or 0 */
    union {
        struct {
            uint64_t start_ns, end_ns, bytes;
            uint32_t tid, site, operation;
            uint32_t queue; /* 0 if the call itself does all the work */
        } call;
        uint64_t needed;
        struct {
            uint64_t queued, submitted, started, ended; /* by the device's clock; 0 if it does not tell */
        } stamps;
        struct frame_counts {
            uint64_t draws, primitives, state_changes, uploaded, read_back;
        } counts;
        struct {
            uint64_t start_ns, swap_ns, stall_ns, cpu_ns;
            uint32_t compiles, tid;
        } frame;
        uint64_t gpu_ns;
    };
};

enum { LARGEST_PAGE = 1 << 16 };

struct device_ring {
    union {
        struct {
            _Alignas(64) uint64_t written, dropped;
            _Alignas(64) uint64_t read;
        };
        char first_page[LARGEST_PAGE];
    };
    struct device_note notes[NOTES_IN_RING];
};

/* It is mapped piece by piece, and costs memory only where it is used. */
struct device_rings {
    union {
        struct {
            int32_t owners[DEVICE_RING_COUNT]; /* pids. The recorder frees the ring of one that has ended */
            uint32_t layers_loaded, processes_left_out;
        };
        char first_page[LARGEST_PAGE];
    };
    struct device_ring rings[DEVICE_RING_COUNT];
};

/* The bodies of the channel's messages. Their values are the ring and the id. */

struct queue_description {
    uint64_t device; /* tells devices apart */
    uint32_t flags;
    char device_name[256];
};

struct operation_description {
    uint32_t kind, api;
    char name[1024], shape[160];
};

/* A python_stack follows the frames, if the thread runs any Python. */
struct site_description {
    uint32_t count, is_whole;
    struct site_frame {
        uint64_t return_address, stack_pointer;
    } frames[]; /* innermost first */
};
