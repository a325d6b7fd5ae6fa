#include "view/window.h"

#include "base/clock.h"
#include "profile/life.h"

/* The first reading of the gauges that is kept only marks the start of the next. */
#define GAUGES_KEPT_NS (5 * SECOND)

enum { MOST_FRAME_DELAY = 1000 }; /* in records: those of several processes are not written in order */

#define KEEP_IF(item, array, condition)                                                                      \
    do {                                                                                                     \
        size_t kept_ = 0;                                                                                    \
        ARRAY_EACH (item, array)                                                                             \
            if (condition)                                                                                   \
                (array).items[kept_++] = *item;                                                              \
        (array).count = kept_;                                                                               \
    } while (0)

static uint64_t latest_in(struct span batch) {
    struct capture one = {.sample_batches = {&batch, 1}};
    struct sample sample;
    uint64_t latest_ns = 0;
    for (struct sample_reader reader = {&one}; capture_next_sample(&reader, &sample);)
        latest_ns = GREATER(latest_ns, sample.time_ns);
    return latest_ns;
}

static uint64_t latest_time(const struct capture *capture) {
    uint64_t latest_ns =
        capture->counters.count ? capture->counters.items[capture->counters.count - 1].time_ns : 0;
    ARRAY_EACH (batch, capture->sample_batches) {
        uint64_t time_ns = latest_in(*batch);
        latest_ns = GREATER(latest_ns, time_ns);
    }
    return latest_ns;
}

static void forget_before(struct capture *capture, uint64_t time_ns) {
    KEEP_IF(batch, capture->sample_batches, latest_in(*batch) >= time_ns);
    KEEP_IF(call, capture->stage_calls, call->end_ns >= time_ns);
    KEEP_IF(tally, capture->stage_tallies, tally->time_ns >= time_ns);
    KEEP_IF(counts, capture->call_counts, counts->end_ns >= time_ns);
    KEEP_IF(command, capture->commands,
            command->called_ns + command->delay_ns + command->length_ns >= time_ns);
    KEEP_IF(wait, capture->device_waits, wait->called_ns + wait->delay_ns + wait->length_ns >= time_ns);
    KEEP_IF(frames, capture->gl_frames, frames->start_ns + frames->length_ns >= time_ns);
    KEEP_IF(time, capture->gl_gpu_times,
            !capture->gl_frames.count || time->frames + MOST_FRAME_DELAY >= capture->gl_frames.items->id);
    KEEP_IF(item, capture->gl_items, item->kind <= GL_ITEM_FRAME_END && item->kind != GL_ITEM_FRAME);
    KEEP_IF(counter, capture->counters, counter->time_ns + GAUGES_KEPT_NS >= time_ns);
}

/* As if the thread had started with the window, so that its counts are those that the window's samples
 * divide. */
static struct capture_lane lane_from(const struct capture_lane *whole, uint64_t from_ns) {
    struct capture_lane lane = {whole->record, whole->end};
    struct life life = life_of(whole, 0, 0);
    struct counts before = counts_at(whole, &life, from_ns);
    size_t first = records_before(whole, from_ns + 1);
    struct ledger_record last = first ? whole->ledger.items[first - 1] : (struct ledger_record){0};
    lane.record.start_ns = GREATER(lane.record.start_ns, from_ns);
    lane.end.cpu_ns = elapsed_ns((uint64_t)before.cpu_ns, lane.end.cpu_ns);
    for (size_t i = first; i < whole->ledger.count; i++) {
        const struct ledger_record *record = &whole->ledger.items[i];
        ARRAY_PUSH(lane.ledger,
                   (struct ledger_record){record->lane, record->time_ns,
                                          elapsed_ns((uint64_t)before.cpu_ns, record->cpu_ns),
                                          elapsed_ns((uint64_t)before.runnable_ns, record->runnable_ns),
                                          elapsed_ns(last.user_ticks, record->user_ticks),
                                          elapsed_ns(last.kernel_ticks, record->kernel_ticks),
                                          elapsed_ns(last.timeslices, record->timeslices)});
    }
    return lane;
}

static void add_lanes(const struct capture *whole, struct window *window) {
    struct capture *capture = &window->capture;
    ARRAY_EACH (lane, whole->lanes) {
        /* The first tells which thread is the main one. */
        if (lane->end.lane && lane->end.time_ns < window->from_ns && lane != whole->lanes.items)
            continue;
        ARRAY_PUSH(capture->lanes, lane_from(lane, window->from_ns));
        map_put_id(&capture->lane_positions, lane->record.id, (uint32_t)capture->lanes.count);
    }
}

static void add_samples(const struct capture *whole, struct window *window) {
    struct sample_batch batches[COUNT_OF(window->batches)] = {0};
    struct sample sample;
    for (struct sample_reader reader = {whole}; capture_next_sample(&reader, &sample);) {
        uint8_t kind = sample.weight_kind;
        if (sample.time_ns < window->from_ns || kind >= COUNT_OF(batches))
            continue;
        if (!window->batches[kind].count) {
            batches[kind] = (struct sample_batch){kind, sample.weight};
            sample_batch_encode(&batches[kind], &window->batches[kind]);
        }
        sample_encode(&sample, &batches[kind], &window->batches[kind]);
    }
    for (size_t kind = 0; kind < COUNT_OF(batches); kind++)
        if (window->batches[kind].count)
            ARRAY_PUSH(window->capture.sample_batches, buffer_span(&window->batches[kind]));
}

/* The window has an end, which cuts the calls that are open now. */
static void add_calls(const struct capture *whole, struct window *window) {
    uint64_t last_news_ns = 0;
    ARRAY_EACH (call, whole->stage_calls)
        last_news_ns = GREATER(last_news_ns, call->end_ns);
    ARRAY_EACH (each, whole->stage_calls) {
        struct stage_call call = *each;
        call.ending = call.ending == CALL_STILL_OPEN && call.end_ns == last_news_ns ? CALL_CUT : call.ending;
        ARRAY_PUSH(window->capture.stage_calls, call);
    }
}

void window_init(struct capture *whole, uint64_t length_ns, struct window *window) {
    uint64_t to_ns = latest_time(whole), from_ns = elapsed_ns(length_ns, to_ns);
    forget_before(whole, from_ns);
    *window = (struct window){*whole, from_ns, to_ns};
    struct capture *capture = &window->capture;
    capture->end = (struct run_end_record){to_ns, .is_exit_unknown = true};
    capture->has_end = capture->is_closed = true;
    capture->lane_positions = (struct map){0};
    memset(&capture->lanes, 0, sizeof capture->lanes);
    memset(&capture->sample_batches, 0, sizeof capture->sample_batches);
    memset(&capture->stage_calls, 0, sizeof capture->stage_calls);
    add_lanes(whole, window);
    add_samples(whole, window);
    add_calls(whole, window);
}

void window_deinit(struct window *window) {
    struct capture *capture = &window->capture;
    ARRAY_EACH (lane, capture->lanes)
        ARRAY_FREE(lane->ledger);
    ARRAY_FREE(capture->lanes);
    ARRAY_FREE(capture->sample_batches);
    ARRAY_FREE(capture->stage_calls);
    map_deinit(&capture->lane_positions);
    for (size_t kind = 0; kind < COUNT_OF(window->batches); kind++)
        buffer_deinit(&window->batches[kind]);
}
