/* Writes stages and their calls to the capture, which stays bounded however many calls there are.
 *
 * A call is stored by itself if it is long, if a sample fell in it, if it is among its stage's first, or
 * while an allowance lasts. The others are only tallied, so counts and totals are exact either way. */
#pragma once
#include "record/recorder.h"

struct past_pause {
    uint64_t paused_at_ns, resumed_at_ns, origin_ns; /* the last is the run clock's, from then on */
};

struct logged_stage {
    uint32_t first_calls; /* stored so far */
    bool was_tallied;     /* before the latest flush */
};

struct tallied_calls {
    uint64_t calls, total_ns, untimed_calls;
};

struct stage_tally {
    uint32_t lane, stage;
    struct tallied_calls sum;
    uint64_t longest_ns, first_specimen_ns;
    struct map histogram; /* by bucket */
};

struct stage_log {
    struct recorder *recorder;
    ARRAY(struct logged_stage) stages; /* from id 1 */
    ARRAY(struct past_pause) pauses;
    ARRAY(struct stage_tally) tallies;
    struct map tally_positions; /* by lane and stage */
    struct buffer batch;
    uint32_t batch_lane;
    uint64_t batch_end_ns, allowed_at_ns, flushed_at_ns;
    double spare_calls, spare_calls_for_others;
};

void stage_log_init(struct recorder *recorder, struct stage_log *log);
void stage_log_deinit(struct stage_log *log);

/* Returns its id. */
uint32_t stage_log_define(struct stage_log *log, enum stage_kind kind, const char *name, uint32_t stack);
/* Its calls have turned out to be incomplete, and are not to be shown. */
void stage_log_withdraw(struct stage_log *log, uint32_t stage);

/* Before calls are added: the recorder has had every sample up to `until_ns`. */
void stage_log_prepare(struct stage_log *log, uint64_t until_ns);
/* Its times are those of CLOCK_MONOTONIC. A recursive call lies within another of its stage. */
void stage_log_call(struct stage_log *log, struct stage_call call, bool is_recursive);
void stage_log_tally(struct stage_log *log, uint32_t lane, uint32_t stage, struct tallied_calls more);
/* So many of the tallied calls were about as long as this one. */
void stage_log_specimen(struct stage_log *log, struct stage_call call, uint32_t calls);
void stage_log_on_resume(struct stage_log *log);
void stage_log_flush(struct stage_log *log);
