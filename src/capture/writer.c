#include "capture/writer.h"

enum { FULL_BATCH = 32 << 10 };

void capture_writer_init(int fd, struct capture_writer *writer) {
    *writer = (struct capture_writer){0};
    chunk_writer_init(fd, &writer->chunks);
}

void capture_writer_deinit(struct capture_writer *writer) {
    chunk_writer_deinit(&writer->chunks);
    buffer_deinit(&writer->frames);
    buffer_deinit(&writer->stacks);
    for (int kind = 0; kind < WEIGHT_KIND_COUNT; kind++)
        buffer_deinit(&writer->samples[kind].body);
    buffer_deinit(&writer->scratch);
}

static void add_body(struct capture_writer *writer, enum record_kind kind, struct buffer *body) {
    if (body->count)
        chunk_writer_add(&writer->chunks, kind, buffer_span(body));
    body->count = 0;
}

static void end_batches(struct capture_writer *writer) {
    add_body(writer, RECORD_FRAMES, &writer->frames);
    add_body(writer, RECORD_STACKS, &writer->stacks);
    for (int kind = 0; kind < WEIGHT_KIND_COUNT; kind++)
        add_body(writer, RECORD_SAMPLES, &writer->samples[kind].body);
}

void capture_write(struct capture_writer *writer, enum record_kind kind, const void *record) {
    /* A lane's total must not be read without the samples that divide it, nor a stage without its stack. */
    if (kind == RECORD_LANE_END || kind == RECORD_RUN_END || kind == RECORD_STAGE ||
        kind == RECORD_CALL_COUNTS || kind == RECORD_GIVEN_TOTAL)
        end_batches(writer);
    record_encode(kind, record, &writer->scratch);
    add_body(writer, kind, &writer->scratch);
}

void capture_write_note(struct capture_writer *writer, const char *kind, const char *format, ...) {
    AUTO_BUFFER message = {0};
    va_list values;
    va_start(values, format);
    buffer_format_list(&message, format, values);
    va_end(values);
    capture_write(writer, RECORD_NOTE, &(struct note_record){kind, buffer_text(&message)});
}

uint32_t capture_write_frame(struct capture_writer *writer, struct frame frame) {
    if (!writer->frames.count)
        buffer_uleb(&writer->frames, writer->frame_count + 1);
    frame_encode(&frame, &writer->frames);
    return ++writer->frame_count;
}

uint32_t capture_write_stack(struct capture_writer *writer, struct stack_node node) {
    if (!writer->stacks.count)
        buffer_uleb(&writer->stacks, writer->stack_count + 1);
    stack_encode(++writer->stack_count, node, &writer->stacks);
    return writer->stack_count;
}

void capture_write_sample(struct capture_writer *writer, const struct sample *sample) {
    struct open_batch *open = &writer->samples[sample->weight_kind];
    if (!open->body.count) {
        open->batch =
            (struct sample_batch){.weight_kind = sample->weight_kind, .usual_weight = sample->weight};
        sample_batch_encode(&open->batch, &open->body);
    }
    sample_encode(sample, &open->batch, &open->body);
    if (writer->frames.count + writer->stacks.count + open->body.count > FULL_BATCH)
        end_batches(writer);
}

void capture_flush(struct capture_writer *writer) {
    end_batches(writer);
    chunk_writer_flush(&writer->chunks);
}

void capture_close(struct capture_writer *writer) {
    end_batches(writer);
    chunk_writer_add(&writer->chunks, RECORD_CLOSE, (struct span){0});
    chunk_writer_flush(&writer->chunks);
}
