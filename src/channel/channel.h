/* Shared memory through which the agents in all of a program's processes write to the recorder.
 *
 * It is a pool of slots in three sizes, not a ring: a writer that is killed halfway then costs one slot, and
 * holds nobody up. Writing takes no lock and no system call, so a signal handler can do it. The program can
 * scribble on all of this, and so the recorder trusts none of it. */
#pragma once
#include "python/frames.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHANNEL_MAGIC 0x356e6863776f6c73U /* changes with the layout */

enum message_kind {
    MESSAGE_EXECUTED = 1,  /* values: the thread's CPU ns. The body is the process's name */
    MESSAGE_FORKED,        /* values: the parent's pid and tid */
    MESSAGE_THREAD_START,  /* values: its function, and the creator's tid */
    MESSAGE_THREAD_END,    /* values: CPU ns, runnable ns */
    MESSAGE_PROCESS_END,   /* the same, though the thread runs on for a while */
    MESSAGE_MAPPINGS,      /* the body is /proc/self/maps, just before it changes or goes */
    MESSAGE_HELD_BACK,     /* values: CPU ns in which there could be no samples */
    MESSAGE_SAMPLE,        /* values: user ns, kernel ns. The body is registers in DWARF order, then stack */
    MESSAGE_PYTHON_START,  /* values: the address of a stamp, and the stamp. Both are 0 when it stops sampling
                            */
    MESSAGE_PYTHON_CODE,   /* the body is a python_code */
    MESSAGE_PYTHON_SAMPLE, /* a sample whose body starts with a python_pacing and a python_stack */
    MESSAGE_PYTHON_READING, /* the body is a python_reading */
    /* See device_rings.h. */
    MESSAGE_DEVICE_QUEUE,
    MESSAGE_DEVICE_OPERATION,
    MESSAGE_DEVICE_SITE,
};

struct python_pacing {
    uint64_t signals; /* from a pacer, that the thread has had */
    uint64_t cost_ns; /* of its sample before this one */
};

/* Of OpenCV's clock. */
struct python_reading {
    uint64_t time_ns;
    uint64_t paired_start_ns; /* if native code subtracts an earlier reading from it */
    struct python_frame frame;
};

enum { SAMPLING_SIGNAL = 32 };

struct message {
    uint64_t time_ns;
    uint32_t kind, body_size;
    int32_t pid, tid;
    uint64_t values[2];
    uint8_t body[];
};

enum agent_task {
    AGENT_SAMPLES_USER = 1,
    AGENT_SAMPLES_KERNEL = 2,
    AGENT_REPORTS_TASKS = 4, /* forks, execs and mappings */
    AGENT_PAUSED = 8,
    AGENT_DISMISSED = 16,
    AGENT_SAMPLES_PYTHON = 32, /* all the time of a process that has an interpreter */
};

struct inode_identity {
    uint64_t device, inode;
};

/* What a process has to share with the recorder, for the agent to load there and to make sense. */
struct habitat {
    struct inode_identity loader, pid_namespace, time_namespace;
};

enum {
    SMALL_SLOT = 128,
    SMALL_SLOTS = 8192,
    MEDIUM_SLOT = 16 << 10,
    MEDIUM_SLOTS = 3072,
    LARGE_SLOT = 256 << 10,
    LARGE_SLOTS = 128,
    SLOT_COUNT = SMALL_SLOTS + MEDIUM_SLOTS + LARGE_SLOTS,
    LARGEST_BODY = LARGE_SLOT - sizeof(struct message),
};

enum slot_state { SLOT_FREE, SLOT_WRITING, SLOT_READY };

struct channel {
    uint64_t magic, period_ns, tick_ns;
    uint64_t paced_period_ns; /* see record/python/pacers.h */
    struct habitat habitat;
    uint32_t tasks; /* of enum agent_task */
    uint32_t dropped_samples, dropped_events;
    char stages_entry[64]; /* for the environment of a program that includes whyslow.h */
    char hooks_path[64];   /* see hooks.h; empty unless functions are to be timed */
    char calls_path[48];   /* of channel/call_counts.h */
    char devices_path[48]; /* of channel/device_rings.h */
    char gl_desk_path[48]; /* of channel/gl_desk.h; empty unless there is a GL option */
    char opencl_layer_path[512], gl_library_path[512];
    uint32_t has_uncounted_calls, has_own_umat, has_filled_umat;
    _Alignas(64) uint8_t states[SLOT_COUNT];
    _Alignas(4096) uint8_t small[SMALL_SLOTS][SMALL_SLOT];
    uint8_t medium[MEDIUM_SLOTS][MEDIUM_SLOT];
    uint8_t large[LARGE_SLOTS][LARGE_SLOT];
};

static inline size_t slot_room(size_t slot) {
    size_t size = slot < SMALL_SLOTS                  ? SMALL_SLOT
                  : slot < SMALL_SLOTS + MEDIUM_SLOTS ? MEDIUM_SLOT
                                                      : LARGE_SLOT;
    return size - sizeof(struct message);
}

static inline struct message *slot_message(struct channel *channel, size_t slot) {
    if (slot < SMALL_SLOTS)
        return (struct message *)channel->small[slot];
    slot -= SMALL_SLOTS;
    return (struct message *)(slot < MEDIUM_SLOTS ? channel->medium[slot]
                                                  : channel->large[slot - MEDIUM_SLOTS]);
}

/* Takes the first free slot that has room, so that the later ones never cost memory. If there is none, gives
 * at least `slot_count`. */
static inline size_t channel_claim(struct channel *channel, size_t body_size, size_t slot_count) {
    size_t slot = body_size <= slot_room(0)             ? 0
                  : body_size <= slot_room(SMALL_SLOTS) ? SMALL_SLOTS
                                                        : SMALL_SLOTS + MEDIUM_SLOTS;
    for (; slot < slot_count; slot++) {
        uint8_t state = __atomic_load_n(&channel->states[slot], __ATOMIC_RELAXED);
        if (state == SLOT_FREE && __atomic_compare_exchange_n(&channel->states[slot], &state, SLOT_WRITING,
                                                              false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            break;
    }
    return slot;
}

static inline void channel_publish(struct channel *channel, size_t slot) {
    __atomic_store_n(&channel->states[slot], SLOT_READY, __ATOMIC_RELEASE);
}
