/* A capture in memory. Samples stay in their compact form, and are decoded as they are visited.
 *
 * Ids that a damaged chunk would have defined are simply missing: the lookups give NULL for them. */
#pragma once
#include "base/error.h"
#include "capture/chunks.h"
#include "capture/names.h"
#include "capture/records.h"

struct capture_module {
    struct module_record record;
    struct span image; /* of a module that has no file */
    bool has_names;
    struct module_names names;
};

struct capture_lane {
    struct lane_record record;
    struct lane_end_record end;         /* its `lane` is 0 until the lane has ended */
    ARRAY(struct ledger_record) ledger; /* in order of time */
};

/* Of a merged capture, still encoded. */
struct capture_part {
    uint64_t id, rank_plus_one;
    const char *name;
    struct buffer bytes;
};

struct capture {
    struct run_record run;
    struct run_end_record end;
    bool has_run, has_end, is_closed;
    uint64_t file_size, damaged_bytes, missing_chunks;

    ARRAY(struct capture_module) modules;
    ARRAY(struct capture_lane) lanes;
    ARRAY(struct frame) frames;      /* by id */
    ARRAY(struct stack_node) stacks; /* by id; a missing one has frame 0 */
    ARRAY(struct span) sample_batches;
    ARRAY(struct loss_record) losses;
    ARRAY(struct note_record) notes;
    ARRAY(struct label_record) labels; /* by id */
    ARRAY(struct counter_record) counters;
    struct event_record events[MAX_EVENTS]; /* the first has id 1; an id of 0 means none */
    ARRAY(struct stage_record) stages;
    ARRAY(struct stage_call) stage_calls;
    ARRAY(struct stage_tally_record) stage_tallies;
    ARRAY(struct call_counts_record) call_counts;
    ARRAY(struct given_total_record) given_totals;
    ARRAY(struct replay_record) replays;
    ARRAY(struct queue_record) queues;
    ARRAY(struct operation_record) operations;
    ARRAY(struct command_record) commands;
    ARRAY(struct device_wait_record) device_waits;
    ARRAY(struct gl_frames_record) gl_frames;
    ARRAY(struct gl_gpu_record) gl_gpu_times;
    ARRAY(struct gl_item_record) gl_items;
    struct machine_record machine;
    ARRAY(struct region_record) regions;
    ARRAY(struct raw_sample_record) raw_samples;
    ARRAY(struct capture_part) parts;

    struct map module_positions, lane_positions; /* id → index + 1 */
    struct arena storage;
};

enum capture_parts { CAPTURE_USUAL, CAPTURE_WITH_RAW_SAMPLES };

/* The path may be a pipe. On failure the error names it, and there is nothing to free. */
bool capture_load(const char *path, enum capture_parts parts, struct capture *capture, struct error *error);
/* The same from an open file. The error goes after its name. */
bool capture_read(int fd, enum capture_parts parts, struct capture *capture, struct error *error);
/* The same, when its first bytes have been read already. */
bool capture_read_rest(struct span start, int fd, enum capture_parts parts, struct capture *capture,
                       struct error *error);
/* The same from memory, to which it does not refer afterwards. */
bool capture_decode(struct span bytes, struct capture *capture, struct error *error);
void capture_deinit(struct capture *capture);

/* Reads a capture while it is written. All zeroes is one that has read nothing. */
struct capture_follower {
    struct capture capture;
    struct chunk_reader reader;
};

/* Adds what is new in the file. The error goes after its name. */
bool capture_follow(struct capture_follower *follower, int fd, struct error *error);
void capture_follower_deinit(struct capture_follower *follower);

struct capture_module *capture_module(const struct capture *capture, uint64_t id);
struct capture_lane *capture_lane(const struct capture *capture, uint64_t id);
/* NULL if the stack is empty or missing. */
const struct frame *capture_innermost_frame(const struct capture *capture, uint64_t stack);
bool capture_has_note(const struct capture *capture, const char *kind);
/* Takes over the names, which replace any that their module has. */
void capture_set_names(struct capture *capture, struct module_names *names);

struct sample_reader {
    const struct capture *capture;
    size_t next_batch;
    struct sample_batch batch;
    struct cursor cursor;
};

/* Gives the samples of every kind, which are only roughly in order of time. */
bool capture_next_sample(struct sample_reader *reader, struct sample *sample);
