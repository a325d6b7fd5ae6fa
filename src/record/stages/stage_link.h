/* The recorder's end of whyslow.h: reads each thread's block, and passes on the calls and the program's
 * requests. */
#pragma once
#include "record/stages/doorbell.h"
#include "record/stages/invitations.h"
#include "record/stages/stage_log.h"
#include "record/stages/stage_memory.h"

struct tally_reading {
    uint64_t calls, time;
    uint32_t untimed_calls;
};

/* What we know of a block in use. The block itself is not to be trusted. */
struct block_reader {
    struct whyslow_block_ *block; /* NULL while it is free */
    pid_t pid, tid;
    uint32_t lane, tail; /* the lane is 0 while its thread is unknown */
    uint64_t joined_ns, thread_start_ns, thread_end_ns;
    uint64_t stalled_at_ns; /* when the entry at the tail was first found unwritten, or 0 */
    uint64_t stamp_address, stamp_seen_ns;
    uint32_t stamp;
    ARRAY(struct tally_reading) tallied; /* by name */
};

struct stage_link {
    struct stage_memory memory;
    struct doorbell doorbell;
    struct invitations invitations;
    struct stage_log log;
    ARRAY(struct block_reader) readers; /* by block */
    struct map stages;                  /* by name, and for a timer also by process: the id and the kind */
    uint32_t answered;
    uint64_t awaited_ns; /* recorded time in which the program waited for a pause or its end */
    size_t refused_count;
    bool has_read_ticks;
    bool has_frames; /* the program has called whyslow_frame. This outlasts the closing of the link */
};

/* Before the program's environment is made. If it fails, there are no marked stages, and the report says so.
 */
void stage_link_open(struct stage_link *link);
void stage_link_start(struct stage_link *link, struct recorder *recorder, bool is_attached);
/* After every sample up to `until_ns`. Returns how many calls there were. */
size_t stage_link_drain(struct stage_link *link, uint64_t until_ns);
/* Just before a pause and just before its end. What was counted in a pause is dropped. */
void stage_link_write_tallies(struct stage_link *link);
void stage_link_on_resume(struct stage_link *link);
/* Before each flush of the capture. */
void stage_link_tend(struct stage_link *link);
/* Writes the rest and the notes, and closes the link. */
void stage_link_finish(struct stage_link *link, bool has_program_ended);
void stage_link_close(struct stage_link *link);

/* Of whyslow_pause or whyslow_resume: 0 for none, and odd for a pause. */
uint32_t stage_link_request(const struct stage_link *link);
/* When the latest was made, if the program is to be believed. */
uint64_t stage_link_request_time(const struct stage_link *link);
void stage_link_answer(struct stage_link *link, uint32_t request);
