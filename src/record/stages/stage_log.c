#include "record/stages/stage_log.h"

#include "base/histogram.h"

#define MOMENTS_KEPT (100 * MILLISECOND)
#define FARTHEST_MOVE 256
enum { FIRST_CALLS = 256, FULL_BATCH = 16 << 10 };
/* At once, and then in each second. */
enum { ALLOWANCE = 50000, ALLOWANCE_GROWTH = 1000, ALLOWANCE_GROWTH_FOR_OTHERS = 20000 };

void stage_log_init(struct recorder *recorder, struct stage_log *log) {
    *log = (struct stage_log){recorder, .spare_calls = ALLOWANCE, .spare_calls_for_others = ALLOWANCE};
}

static void forget_tallies(struct stage_log *log) {
    ARRAY_EACH (tally, log->tallies)
        map_deinit(&tally->histogram);
    ARRAY_FREE(log->tallies);
    map_deinit(&log->tally_positions);
}

void stage_log_deinit(struct stage_log *log) {
    forget_tallies(log);
    ARRAY_FREE(log->stages);
    ARRAY_FREE(log->pauses);
    buffer_deinit(&log->batch);
}

uint32_t stage_log_define(struct stage_log *log, enum stage_kind kind, const char *name, uint32_t stack) {
    ARRAY_PUSH(log->stages, (struct logged_stage){0});
    capture_write(log->recorder->writer, RECORD_STAGE,
                  &(struct stage_record){log->stages.count, kind, name, stack});
    return (uint32_t)log->stages.count;
}

void stage_log_withdraw(struct stage_log *log, uint32_t stage) {
    capture_write(log->recorder->writer, RECORD_STAGE, &(struct stage_record){stage, STAGE_WITHDRAWN, ""});
}

void stage_log_on_resume(struct stage_log *log) {
    const struct run_clock *clock = &log->recorder->clock;
    ARRAY_PUSH(log->pauses, (struct past_pause){clock->paused_at_ns, clock->resumed_at_ns, clock->origin_ns});
}

/* Unlike run_time, also for a moment before earlier pauses. */
static uint64_t capture_time(const struct stage_log *log, uint64_t time_ns) {
    if (time_ns >= log->recorder->clock.resumed_at_ns)
        return run_time(&log->recorder->clock, time_ns);
    size_t before = ARRAY_COUNT_AT_MOST(log->pauses, time_ns);
    if (!before)
        return 0;
    const struct past_pause *pause = &log->pauses.items[before - 1];
    return elapsed_ns(pause->origin_ns, GREATER(time_ns, pause->resumed_at_ns));
}

void stage_log_prepare(struct stage_log *log, uint64_t until_ns) {
    struct recorder *recorder = log->recorder;
    uint64_t time_ns = capture_time(log, until_ns);
    size_t kept = 0;
    bool is_sorted = true;
    ARRAY_EACH (moment, recorder->moments) {
        if (moment->time_ns + MOMENTS_KEPT <= log->allowed_at_ns)
            continue;
        /* They come nearly in order, so each is moved back a few places at most. */
        struct moment moved = *moment, *all = recorder->moments.items;
        size_t at = kept++;
        for (; at && is_sorted && all[at - 1].time_ns > moved.time_ns; at--) {
            all[at] = all[at - 1];
            is_sorted = kept - at < FARTHEST_MOVE;
        }
        all[at] = moved;
    }
    recorder->moments.count = kept;
    if (!is_sorted)
        ARRAY_SORT(recorder->moments, compare_leading_keys);
    double seconds = ns_seconds(elapsed_ns(log->allowed_at_ns, time_ns));
    log->allowed_at_ns = time_ns;
    log->spare_calls = LESSER(log->spare_calls + seconds * ALLOWANCE_GROWTH, ALLOWANCE);
    log->spare_calls_for_others =
        LESSER(log->spare_calls_for_others + seconds * ALLOWANCE_GROWTH_FOR_OTHERS, ALLOWANCE);
}

static bool spend(double *allowance) {
    bool has_some = *allowance >= 1;
    *allowance -= has_some;
    return has_some;
}

/* Another thread's sample may be of work that this call handed out. A sample's time is stored rounded down.
 * A recursive call is stored only if the call around it will be, or else it would pass for an outermost one.
 */
static bool is_worth_storing(struct stage_log *log, const struct stage_call *call, bool is_recursive) {
    uint32_t *first_calls = &log->stages.items[call->stage - 1].first_calls;
    if (*first_calls < FIRST_CALLS && !is_recursive)
        return ++*first_calls;
    bool may_spend = !is_recursive || (*first_calls < FIRST_CALLS && log->spare_calls > ALLOWANCE / 2.0);
    if (call->ending || call->end_ns - call->start_ns >= ALWAYS_STORED_NS ||
        (may_spend && spend(&log->spare_calls)))
        return true;
    const struct recorder *recorder = log->recorder;
    bool holds_others = false;
    for (size_t i = ARRAY_COUNT_AT_MOST(recorder->moments, call->end_ns + MICROSECOND);
         i-- && recorder->moments.items[i].time_ns + MICROSECOND >= call->start_ns; holds_others = true)
        if (recorder->moments.items[i].lane == call->lane)
            return true;
    return holds_others && !is_recursive && spend(&log->spare_calls_for_others);
}

static struct stage_tally *tally_of(struct stage_log *log, uint32_t lane, uint32_t stage) {
    uint32_t position = map_id(&log->tally_positions, key_pair(lane, stage));
    if (!position) {
        ARRAY_PUSH(log->tallies, (struct stage_tally){lane, stage, .first_specimen_ns = NEVER});
        map_put_id(&log->tally_positions, key_pair(lane, stage), position = (uint32_t)log->tallies.count);
    }
    return &log->tallies.items[position - 1];
}

void stage_log_tally(struct stage_log *log, uint32_t lane, uint32_t stage, struct tallied_calls more) {
    struct tallied_calls *sum = &tally_of(log, lane, stage)->sum;
    sum->calls += more.calls;
    sum->total_ns += more.total_ns;
    sum->untimed_calls += more.untimed_calls;
}

/* Its times are the capture's. */
static void add_specimen(struct stage_log *log, struct stage_call call, uint32_t calls) {
    struct stage_tally *tally = tally_of(log, call.lane, call.stage);
    uint64_t length_ns = elapsed_ns(call.start_ns, call.end_ns);
    uint64_t in_bucket = (uint64_t)map_id(&tally->histogram, bucket_of(length_ns)) + calls;
    map_put_id(&tally->histogram, bucket_of(length_ns), (uint32_t)LESSER(in_bucket, UINT32_MAX));
    tally->longest_ns = GREATER(tally->longest_ns, length_ns);
    tally->first_specimen_ns = LESSER(tally->first_specimen_ns, call.start_ns);
}

void stage_log_specimen(struct stage_log *log, struct stage_call call, uint32_t calls) {
    call.start_ns = capture_time(log, call.start_ns);
    call.end_ns = capture_time(log, call.end_ns);
    add_specimen(log, call, calls);
}

static void end_batch(struct stage_log *log) {
    if (log->batch.count)
        chunk_writer_add(&log->recorder->writer->chunks, RECORD_STAGE_CALLS, buffer_span(&log->batch));
    log->batch_end_ns = log->batch.count = 0;
}

void stage_log_call(struct stage_log *log, struct stage_call call, bool is_recursive) {
    bool was_instant =
        call.start_ns == call.end_ns && run_clock_was_running(&log->recorder->clock, call.end_ns);
    call.start_ns = capture_time(log, call.start_ns);
    call.end_ns = capture_time(log, call.end_ns);
    if (call.start_ns >= call.end_ns && !was_instant) /* all within a pause */
        return;
    if (!is_worth_storing(log, &call, is_recursive)) {
        stage_log_tally(log, call.lane, call.stage,
                        is_recursive ? (struct tallied_calls){.untimed_calls = 1}
                                     : (struct tallied_calls){1, call.end_ns - call.start_ns});
        if (!is_recursive)
            add_specimen(log, call, 1);
        return;
    }
    if (call.lane != log->batch_lane || log->batch.count > FULL_BATCH)
        end_batch(log);
    if (!log->batch.count)
        buffer_uleb(&log->batch, log->batch_lane = call.lane);
    stage_call_encode(&call, &log->batch_end_ns, &log->batch);
}

/* The first call that is ever tallied is a specimen. */
static uint64_t start_of(const struct stage_log *log, const struct stage_tally *tally) {
    bool is_first = !log->stages.items[tally->stage - 1].was_tallied && !tally->sum.untimed_calls;
    return is_first && tally->first_specimen_ns != NEVER ? tally->first_specimen_ns : log->flushed_at_ns;
}

void stage_log_flush(struct stage_log *log) {
    end_batch(log);
    uint64_t time_ns = run_time(&log->recorder->clock, now_ns());
    AUTO_BUFFER histogram = {0};
    ARRAY_EACH (tally, log->tallies) {
        histogram.count = 0;
        for (const struct map_slot *slot = tally->histogram.slots;
             slot && slot < tally->histogram.slots + tally->histogram.capacity; slot++) {
            if (slot->value) {
                buffer_uleb(&histogram, slot->key);
                buffer_uleb(&histogram, slot->value);
            }
        }
        capture_write(log->recorder->writer, RECORD_STAGE_TALLY,
                      &(struct stage_tally_record){time_ns, tally->lane, tally->stage, tally->sum.calls,
                                                   tally->sum.total_ns, tally->longest_ns,
                                                   buffer_span(&histogram), start_of(log, tally),
                                                   tally->sum.untimed_calls});
    }
    ARRAY_EACH (tally, log->tallies)
        log->stages.items[tally->stage - 1].was_tallied = true;
    log->flushed_at_ns = time_ns;
    forget_tallies(log);
}
