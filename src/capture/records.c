#include "capture/records.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

enum field_type { FIELD_END, FIELD_NUMBER, FIELD_TEXT, FIELD_BYTES };

struct field {
    uint8_t type, offset;
};

#define FIELD(record, member)                                                                                     \
    {                                                                                                             \
        _Generic(((struct record *)0)->member, uint64_t                                                         \
                 : FIELD_NUMBER, const char *                                                                \
                 : FIELD_TEXT, struct span                                                                   \
                 : FIELD_BYTES),                                                                             \
            offsetof(struct record, member) \
    }

/* In the order in which they are stored. New fields go at the end. */
static const struct field fields_of[][18] = {
    [RECORD_RUN] = {FIELD(run_record, start_unix_ns), FIELD(run_record, start_monotonic_ns),
                    FIELD(run_record, engine), FIELD(run_record, period_ns), FIELD(run_record, flags),
                    FIELD(run_record, cpu_count), FIELD(run_record, host), FIELD(run_record, command),
                    FIELD(run_record, unit), FIELD(run_record, rank_plus_one), FIELD(run_record, rank_count)},
    [RECORD_PART] = {FIELD(part_record, id), FIELD(part_record, rank_plus_one), FIELD(part_record, name),
                     FIELD(part_record, piece)},
    [RECORD_MODULE] = {FIELD(module_record, id), FIELD(module_record, kind), FIELD(module_record, arch),
                       FIELD(module_record, path), FIELD(module_record, build_id),
                       FIELD(module_record, fingerprint), FIELD(module_record, modified_unix_ns),
                       FIELD(module_record, python_version), FIELD(module_record, is_pe)},
    [RECORD_LANE] = {FIELD(lane_record, id), FIELD(lane_record, kind), FIELD(lane_record, pid),
                     FIELD(lane_record, tid), FIELD(lane_record, start_ns), FIELD(lane_record, name),
                     FIELD(lane_record, entry_frame), FIELD(lane_record, creator), FIELD(lane_record, flags)},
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
    [RECORD_REPLAY] = {FIELD(replay_record, time_ns), FIELD(replay_record, lane), FIELD(replay_record, stack),
                       FIELD(replay_record, steps), FIELD(replay_record, flags),
                       FIELD(replay_record, accesses), FIELD(replay_record, runs)},
    [RECORD_MACHINE] = {FIELD(machine_record, cache_bytes[0]), FIELD(machine_record, cache_bytes[1]),
                        FIELD(machine_record, cache_bytes[2]), FIELD(machine_record, memory_bytes_per_s),
                        FIELD(machine_record, widest_vector_bits), FIELD(machine_record, floating_point)},
    [RECORD_STAGE] = {FIELD(stage_record, id), FIELD(stage_record, kind), FIELD(stage_record, name),
                      FIELD(stage_record, stack)},
    [RECORD_STAGE_TALLY] = {FIELD(stage_tally_record, time_ns), FIELD(stage_tally_record, lane),
                            FIELD(stage_tally_record, stage), FIELD(stage_tally_record, calls),
                            FIELD(stage_tally_record, total_ns), FIELD(stage_tally_record, longest_ns),
                            FIELD(stage_tally_record, histogram), FIELD(stage_tally_record, start_ns),
                            FIELD(stage_tally_record, untimed_calls)},
    [RECORD_GIVEN_TOTAL] = {FIELD(given_total_record, lane), FIELD(given_total_record, frame),
                            FIELD(given_total_record, weight_kind), FIELD(given_total_record, weight)},
    [RECORD_CALL_COUNTS] = {FIELD(call_counts_record, start_ns), FIELD(call_counts_record, end_ns),
                            FIELD(call_counts_record, arcs)},
    [RECORD_QUEUE] = {FIELD(queue_record, id), FIELD(queue_record, pid), FIELD(queue_record, device),
                      FIELD(queue_record, device_name), FIELD(queue_record, flags)},
    [RECORD_OPERATION] = {FIELD(operation_record, id), FIELD(operation_record, kind),
                          FIELD(operation_record, name), FIELD(operation_record, shape),
                          FIELD(operation_record, api)},
    [RECORD_COMMAND] = {FIELD(command_record, id), FIELD(command_record, lane), FIELD(command_record, stack),
                        FIELD(command_record, operation), FIELD(command_record, queue),
                        FIELD(command_record, flags), FIELD(command_record, count),
                        FIELD(command_record, called_ns), FIELD(command_record, delay_ns),
                        FIELD(command_record, length_ns), FIELD(command_record, host_ns),
                        FIELD(command_record, device_ns), FIELD(command_record, queued_ns),
                        FIELD(command_record, bytes), FIELD(command_record, untimed_count)},
    [RECORD_DEVICE_WAIT] = {FIELD(device_wait_record, lane), FIELD(device_wait_record, stack),
                            FIELD(device_wait_record, called_ns), FIELD(device_wait_record, command),
                            FIELD(device_wait_record, part), FIELD(device_wait_record, delay_ns),
                            FIELD(device_wait_record, length_ns), FIELD(device_wait_record, waited_ns),
                            FIELD(device_wait_record, count)},
    [RECORD_GL_FRAMES] = {FIELD(gl_frames_record, id), FIELD(gl_frames_record, pid),
                          FIELD(gl_frames_record, number), FIELD(gl_frames_record, count),
                          FIELD(gl_frames_record, flags), FIELD(gl_frames_record, start_ns),
                          FIELD(gl_frames_record, length_ns), FIELD(gl_frames_record, longest_ns),
                          FIELD(gl_frames_record, swap_ns), FIELD(gl_frames_record, stall_ns),
                          FIELD(gl_frames_record, cpu_ns), FIELD(gl_frames_record, draws),
                          FIELD(gl_frames_record, primitives), FIELD(gl_frames_record, state_changes),
                          FIELD(gl_frames_record, uploaded), FIELD(gl_frames_record, read_back),
                          FIELD(gl_frames_record, compiles)},
    [RECORD_GL_GPU_TIME] = {FIELD(gl_gpu_record, frames), FIELD(gl_gpu_record, gpu_ns),
                            FIELD(gl_gpu_record, is_unknown)},
    [RECORD_GL_ITEM] = {FIELD(gl_item_record, kind), FIELD(gl_item_record, time_ns),
                        FIELD(gl_item_record, pid), FIELD(gl_item_record, capture),
                        FIELD(gl_item_record, call), FIELD(gl_item_record, values[0]),
                        FIELD(gl_item_record, values[1]), FIELD(gl_item_record, values[2]),
                        FIELD(gl_item_record, values[3]), FIELD(gl_item_record, values[4]),
                        FIELD(gl_item_record, name), FIELD(gl_item_record, text),
                        FIELD(gl_item_record, bytes)},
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

void stage_call_encode(const struct stage_call *call, uint64_t *last_end_ns, struct buffer *body) {
    buffer_uleb(body, (uint64_t)call->stage << 2 | call->ending);
    buffer_sleb(body, (int64_t)(call->end_ns - *last_end_ns));
    buffer_uleb(body, call->end_ns - call->start_ns);
    *last_end_ns = call->end_ns;
}

struct stage_call stage_call_decode(uint64_t *last_end_ns, struct cursor *body) {
    uint32_t form = cursor_uleb32(body);
    *last_end_ns += (uint64_t)cursor_sleb(body);
    return (struct stage_call){elapsed_ns(cursor_uleb(body), *last_end_ns), *last_end_ns, .stage = form >> 2,
                               .ending = form & 3};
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

enum { HAS_SEEN = 1, HAS_WEIGHT = 2, STATE_SHIFT = 2, HAS_CLIENT = 128, END_BITS = 4 };

void sample_encode(const struct sample *sample, struct sample_batch *batch, struct buffer *body) {
    bool has_weight = sample->weight != batch->usual_weight;
    uint64_t time_us = sample->time_ns / MICROSECOND;
    buffer_byte(body, (uint8_t)(sample->state << STATE_SHIFT | (has_weight ? HAS_WEIGHT : 0) |
                                (sample->seen_us ? HAS_SEEN : 0) | (sample->client ? HAS_CLIENT : 0)));
    buffer_uleb(body, (uint64_t)sample->repairs << END_BITS | sample->end);
    buffer_sleb(body, (int64_t)(time_us - batch->last_time_us));
    buffer_uleb(body, sample->lane);
    buffer_uleb(body, sample->stack);
    if (sample->seen_us)
        buffer_uleb(body, sample->seen_us);
    if (has_weight)
        buffer_uleb(body, sample->weight);
    if (sample->client)
        buffer_uleb(body, sample->client);
    if (sample->state == STATE_GIL)
        buffer_uleb(body, sample->held_in);
    batch->last_time_us = time_us;
}

struct sample sample_decode(struct sample_batch *batch, struct cursor *body) {
    uint8_t form = cursor_u8(body);
    uint64_t status = cursor_uleb(body);
    batch->last_time_us += (uint64_t)cursor_sleb(body);
    struct sample sample = {.time_ns = batch->last_time_us * MICROSECOND,
                            .state = (uint8_t)((form & ~HAS_CLIENT) >> STATE_SHIFT),
                            .weight_kind = (uint8_t)batch->weight_kind,
                            .end = status & ((1 << END_BITS) - 1),
                            .repairs = (uint8_t)(status >> END_BITS)};
    sample.lane = cursor_uleb32(body);
    sample.stack = cursor_uleb32(body);
    sample.seen_us = form & HAS_SEEN ? cursor_uleb32(body) : 0;
    sample.weight = form & HAS_WEIGHT ? cursor_uleb(body) : batch->usual_weight;
    sample.client = form & HAS_CLIENT ? cursor_uleb32(body) : 0;
    sample.held_in = sample.state == STATE_GIL ? cursor_uleb32(body) : 0;
    if (sample.end >= END_COUNT)
        sample.end = END_UNKNOWN;
    return sample;
}

bool is_only_interpreter(const struct module_record *module) {
    return module->python_version && STARTS_WITH_ANY(path_name(module->path), "python", "libpython");
}
