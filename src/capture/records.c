#include "capture/records.h"

#include "base/clock.h"

enum field_type { FIELD_END, FIELD_NUMBER, FIELD_TEXT, FIELD_BYTES };

struct field {
    uint8_t type, offset;
};

#define FIELD(record, member)                                                                                  \
    {                                                                                                          \
        _Generic((struct record){0}.member, uint64_t                                                         \
                 : FIELD_NUMBER, const char *                                                                \
                 : FIELD_TEXT, struct span                                                                   \
                 : FIELD_BYTES),                                                                             \
            offsetof(struct record, member) \
    }

/* In the order in which they are stored. New fields go at the end. */
static const struct field fields_of[][12] = {
    [RECORD_RUN] = {FIELD(run_record, start_unix_ns), FIELD(run_record, start_monotonic_ns),
                    FIELD(run_record, engine), FIELD(run_record, period_ns), FIELD(run_record, flags),
                    FIELD(run_record, cpu_count), FIELD(run_record, host), FIELD(run_record, command)},
    [RECORD_MODULE] = {FIELD(module_record, id), FIELD(module_record, kind), FIELD(module_record, arch),
                       FIELD(module_record, path), FIELD(module_record, build_id),
                       FIELD(module_record, fingerprint), FIELD(module_record, modified_unix_ns)},
    [RECORD_LANE] = {FIELD(lane_record, id), FIELD(lane_record, kind), FIELD(lane_record, pid),
                     FIELD(lane_record, tid), FIELD(lane_record, start_ns), FIELD(lane_record, name),
                     FIELD(lane_record, entry_frame)},
    [RECORD_LANE_END] = {FIELD(lane_end_record, lane), FIELD(lane_end_record, time_ns),
                         FIELD(lane_end_record, cpu_ns), FIELD(lane_end_record, tail_ns),
                         FIELD(lane_end_record, cpus_used), FIELD(lane_end_record, is_estimated)},
    [RECORD_LOSS] = {FIELD(loss_record, time_ns), FIELD(loss_record, kind), FIELD(loss_record, amount)},
    [RECORD_NOTE] = {FIELD(note_record, kind), FIELD(note_record, message)},
    [RECORD_RUN_END] = {FIELD(run_end_record, time_ns), FIELD(run_end_record, exit_status),
                        FIELD(run_end_record, signal), FIELD(run_end_record, reaped_cpu_ns),
                        FIELD(run_end_record, recorder_cpu_ns), FIELD(run_end_record, recorder_peak_bytes),
                        FIELD(run_end_record, sample_cost_ns), FIELD(run_end_record, paused_ns),
                        FIELD(run_end_record, dumped_core), FIELD(run_end_record, is_exit_unknown)},
    [RECORD_BLOB] = {FIELD(blob_record, kind), FIELD(blob_record, owner), FIELD(blob_record, bytes)},
    [RECORD_REGION] = {FIELD(region_record, layout), FIELD(region_record, start), FIELD(region_record, end),
                       FIELD(region_record, bias), FIELD(region_record, module)},
    [RECORD_RAW_SAMPLE] = {FIELD(raw_sample_record, time_ns), FIELD(raw_sample_record, lane),
                           FIELD(raw_sample_record, layout), FIELD(raw_sample_record, arch),
                           FIELD(raw_sample_record, known_registers), FIELD(raw_sample_record, registers),
                           FIELD(raw_sample_record, stack)},
    [RECORD_LEDGER] = {FIELD(ledger_record, lane), FIELD(ledger_record, time_ns),
                       FIELD(ledger_record, cpu_ns), FIELD(ledger_record, runnable_ns),
                       FIELD(ledger_record, user_ticks), FIELD(ledger_record, kernel_ticks),
                       FIELD(ledger_record, timeslices)},
    [RECORD_LABEL] = {FIELD(label_record, id), FIELD(label_record, kind), FIELD(label_record, text)},
    [RECORD_COUNTER] = {FIELD(counter_record, time_ns), FIELD(counter_record, kind),
                        FIELD(counter_record, cpu), FIELD(counter_record, value)},
    [RECORD_EVENT] = {FIELD(event_record, id), FIELD(event_record, name), FIELD(event_record, count),
                      FIELD(event_record, counted_ppm)},

};

void record_encode(enum record_kind kind, const void *record, struct buffer *body) {
    for (const struct field *field = fields_of[kind]; field->type; field++) {
        const void *member = (const char *)record + field->offset;
        if (field->type == FIELD_NUMBER)
            buffer_uleb(body, *(const uint64_t *)member);
        else if (field->type == FIELD_TEXT)
            buffer_terminated(body, *(const char *const *)member);
        else
            buffer_counted(body, *(const struct span *)member);
    }
}

bool record_decode(enum record_kind kind, struct span body, void *record) {
    struct cursor cursor = cursor_over(body);
    /* A field that an older writer did not know is zero, or empty. */
    for (const struct field *field = fields_of[kind]; field->type; field++) {
        void *member = (char *)record + field->offset;
        if (field->type == FIELD_NUMBER)
            *(uint64_t *)member = cursor.left ? cursor_uleb(&cursor) : 0;
        else if (field->type == FIELD_TEXT)
            *(const char **)member = cursor.left ? cursor_text(&cursor) : "";
        else
            *(struct span *)member = cursor.left ? cursor_counted(&cursor) : (struct span){0};
    }
    return !cursor.failed;
}

void frame_encode(const struct frame *frame, struct buffer *body) {
    buffer_byte(body, frame->kind);
    buffer_uleb(body, frame->module);
    buffer_uleb(body, frame->address);
}

struct frame frame_decode(struct cursor *body) {
    struct frame frame = {.kind = cursor_u8(body)};
    frame.module = cursor_uleb32(body);
    frame.address = cursor_uleb(body);
    return frame;
}

void stack_encode(uint32_t id, struct stack_node node, struct buffer *body) {
    buffer_uleb(body, id - node.parent);
    buffer_uleb(body, node.frame);
}

struct stack_node stack_decode(uint32_t id, struct cursor *body) {
    uint32_t distance = cursor_uleb32(body);
    if (!distance || distance > id)
        cursor_fail(body);
    return (struct stack_node){id - distance, cursor_uleb32(body)};
}

void sample_batch_encode(struct sample_batch *batch, struct buffer *body) {
    buffer_uleb(body, batch->weight_kind);
    buffer_uleb(body, batch->usual_weight);
    batch->last_time_us = 0;
}

struct sample_batch sample_batch_decode(struct cursor *body) {
    struct sample_batch batch = {.weight_kind = cursor_uleb(body)};
    batch.usual_weight = cursor_uleb(body);
    return batch;
}

enum { HAS_STAGE = 1, HAS_WEIGHT = 2, STATE_SHIFT = 2, END_BITS = 4 };

void sample_encode(const struct sample *sample, struct sample_batch *batch, struct buffer *body) {
    bool has_weight = sample->weight != batch->usual_weight;
    uint64_t time_us = sample->time_ns / MICROSECOND;
    buffer_byte(body, (uint8_t)(sample->state << STATE_SHIFT | (has_weight ? HAS_WEIGHT : 0) |
                                (sample->stage ? HAS_STAGE : 0)));
    buffer_uleb(body, (uint64_t)sample->repairs << END_BITS | sample->end);
    buffer_sleb(body, (int64_t)(time_us - batch->last_time_us));
    buffer_uleb(body, sample->lane);
    buffer_uleb(body, sample->stack);
    if (sample->stage)
        buffer_uleb(body, sample->stage);
    if (has_weight)
        buffer_uleb(body, sample->weight);
    batch->last_time_us = time_us;
}

struct sample sample_decode(struct sample_batch *batch, struct cursor *body) {
    uint8_t form = cursor_u8(body);
    uint64_t status = cursor_uleb(body);
    batch->last_time_us += (uint64_t)cursor_sleb(body);
    struct sample sample = {.time_ns = batch->last_time_us * MICROSECOND,
                            .state = form >> STATE_SHIFT,
                            .weight_kind = (uint8_t)batch->weight_kind,
                            .end = status & ((1 << END_BITS) - 1),
                            .repairs = (uint8_t)(status >> END_BITS)};
    sample.lane = cursor_uleb32(body);
    sample.stack = cursor_uleb32(body);
    sample.stage = form & HAS_STAGE ? cursor_uleb32(body) : 0;
    sample.weight = form & HAS_WEIGHT ? cursor_uleb(body) : batch->usual_weight;
    if (sample.end >= END_COUNT)
        sample.end = END_UNKNOWN;
    return sample;
}
