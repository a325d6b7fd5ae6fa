/* Writes a capture. Whatever a record refers to is written before it, so that any prefix can be read. */
#pragma once
#include "capture/chunks.h"
#include "capture/records.h"

struct open_batch {
    struct sample_batch batch;
    struct buffer body;
};

struct capture_writer {
    struct chunk_writer chunks;
    uint32_t frame_count, stack_count;
    struct open_batch samples[WEIGHT_KIND_COUNT];
    struct buffer frames, stacks; /* the bodies of batches still being filled */
    struct buffer scratch;
};

void capture_writer_init(int fd, struct capture_writer *writer);
void capture_writer_deinit(struct capture_writer *writer);

void capture_write(struct capture_writer *writer, enum record_kind kind, const void *record);
PRINTF_LIKE(3, 4)
void capture_write_note(struct capture_writer *writer, const char *kind, const char *format, ...);
/* Both return the new id. */
uint32_t capture_write_frame(struct capture_writer *writer, struct frame frame);
uint32_t capture_write_stack(struct capture_writer *writer, struct stack_node node);
void capture_write_sample(struct capture_writer *writer, const struct sample *sample);

void capture_flush(struct capture_writer *writer);
/* Marks the capture as whole, and flushes it. */
void capture_close(struct capture_writer *writer);
