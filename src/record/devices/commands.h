/* One process's commands, from their calls to their ends, and the waits for them. Times are
 * CLOCK_MONOTONIC's. */
#pragma once
#include "channel/device_rings.h"
#include "record/devices/device_clock.h"
#include "record/devices/device_log.h"

struct known_queue {
    struct queue_record record; /* without its name. Its id is 0 if it was never described */
    uint32_t clock;             /* its device's: an index */
    uint64_t latest_barrier;
    bool awaits_host; /* its latest command is a marker behind a user event */
    /* While a wait is traced: all its commands before this one are needed. */
    uint64_t needed_below, needed_by_wait;
};

struct known_operation {
    uint32_t id;     /* in the capture */
    uint32_t kernel; /* the same for all its shapes */
    uint8_t kind;
    bool was_launched;
};

struct command {
    uint64_t number;
    uint64_t called_ns, returned_ns, seen_ns, submitted_ns, start_ns, end_ns;
    uint64_t compiled_from_ns;  /* 0 unless it was compiled just before its start */
    uint64_t least_compile_ns;  /* 0 unless it is a first launch that is still to be judged */
    struct open_record *record; /* NULL once it has ended */
    uint64_t record_id, record_key;
    uint64_t needed_by_wait;
    uint64_t *needs;
    uint32_t lane, stack, operation, queue; /* the last two are the process's own ids */
    uint16_t flags, need_count;
    bool is_timed;
};

/* Over all processes. */
struct device_troubles {
    uint64_t unfinished, cut_off, badly_stamped, failed, dropped_notes;
};

enum { REMEMBERED_COMMANDS = 1 << 16, MOST_UNFINISHED = 1 << 22 };

struct commands {
    struct device_log *log;
    struct device_troubles *troubles;
    ARRAY(struct known_queue) queues;         /* by the process's id */
    ARRAY(struct known_operation) operations; /* likewise */
    ARRAY(struct device_clock) clocks;
    struct map launched_kernels;
    struct map by_number;          /* those unfinished, and those remembered */
    ARRAY(struct command *) ended; /* a ring, in the order in which they were seen to end */
    uint64_t ended_count;
    ARRAY(uint64_t) first_launches; /* numbers */
    ARRAY(struct command) waits;    /* whose commands' ends may not all have been told yet */
    uint64_t wait_count;
};

/* A call's lane and stack are looked up by the caller. */
void commands_on_call(struct commands *commands, const struct device_note *note, uint32_t lane,
                      uint32_t stack);
void commands_on_need(struct commands *commands, const struct device_note *note);
void commands_on_end(struct commands *commands, const struct device_note *note);
/* All notes up to that time have been given. */
void commands_settle(struct commands *commands, uint64_t time_ns);
/* Returns how many never ended. */
uint64_t commands_deinit(struct commands *commands);

/* The rest is for the files that do it. */

/* 0 is the latest. NULL beyond those that are remembered. */
static inline struct command *ended_command(const struct commands *commands, size_t age) {
    return age < commands->ended.count
               ? commands->ended.items[(commands->ended_count - 1 - age) % REMEMBERED_COMMANDS]
               : NULL;
}

static inline bool share_device(const struct commands *commands, const struct command *one,
                                const struct command *other) {
    return commands->queues.items[one->queue].clock == commands->queues.items[other->queue].clock;
}

/* first_launches.c */
void note_if_first_launch(struct commands *commands, struct command *launch);
/* Returns how much of its call went to compiling. */
uint64_t judge_launching_call(struct commands *commands, struct command *launch);
/* Those that were seen to end by that time. */
void judge_first_launches(struct commands *commands, uint64_t time_ns);

/* waits.c */
void trace_wait(struct commands *commands, const struct command *wait);
