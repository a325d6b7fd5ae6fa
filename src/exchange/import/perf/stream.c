#include "exchange/import/perf/stream.h"

#include "base/file.h"
#include "base/progress.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <zstd.h>

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    PIECE_SIZE = 256 << 10,
    MOST_KERNEL_TYPES = 32,
    MOST_TYPES = 128
};

/* Each real record takes some bytes even when compressed, if only for its time. Bytes that are no record cost
 * less to go through. */
enum { MOST_RECORDS_PER_BYTE = 8, SPARE_RECORDS = 1 << 20, SKIPPED_BYTES_PER_RECORD = 128 };

/* The file's own bytes, or those that its compressed records unpack to. */
struct layer {
    struct buffer unread;
    uint64_t payload_left; /* some records are followed by bytes that their size does not count */
    uint64_t skipped_bytes;
    bool is_lost; /* since some damage */
};

struct stream {
    const struct perf_facts *facts;
    void (*on_record)(void *context, struct perf_record record);
    void *context;
    struct layer file, unpacked;
    ZSTD_DCtx *zstd;
    uint64_t packed_bytes, unpacked_records;
    struct stream_outcome outcome;
};

/* The record's size, or 0 if this is no header. */
static size_t read_header(const struct stream *stream, struct span bytes, struct perf_record *record) {
    struct cursor cursor = perf_cursor(stream->facts, bytes);
    record->type = cursor_u32(&cursor);
    record->misc = cursor_u16(&cursor);
    size_t size = cursor_u16(&cursor);
    bool is_known = record->type < TOOL_ATTRIBUTES
                        ? record->type && record->type < MOST_KERNEL_TYPES && !(size % 8)
                        : record->type < MOST_TYPES;
    return is_known && size >= HEADER_SIZE ? size : 0;
}

/* Copied stacks are full of small numbers, so after damage it takes a sample that another header follows. */
static bool is_way_back(const struct stream *stream, const struct perf_record *record, struct span after) {
    struct perf_record next;
    return (record->type == PERF_RECORD_SAMPLE || record->type == TOOL_COMPRESSED ||
            record->type == TOOL_COMPRESSED_ALIGNED) &&
           read_header(stream, after, &next);
}

/* Steps to the next whole record. False if that takes more bytes. */
static bool next_record(const struct stream *stream, struct layer *layer, struct span *rest,
                        struct perf_record *record) {
    uint64_t payload = LESSER(layer->payload_left, rest->size);
    layer->payload_left -= payload;
    for (*rest = span_from(*rest, payload); rest->size >= HEADER_SIZE; *rest = span_from(*rest, 1)) {
        size_t size = read_header(stream, *rest, record);
        if (size && size + (layer->is_lost ? HEADER_SIZE : 0) > rest->size)
            return false;
        if (size && (!layer->is_lost || is_way_back(stream, record, span_from(*rest, size)))) {
            record->body = span_part(*rest, HEADER_SIZE, size - HEADER_SIZE);
            struct cursor cursor = perf_cursor(stream->facts, record->body);
            layer->payload_left = record->type == TOOL_AUX_TRACE      ? cursor_u64(&cursor)
                                  : record->type == TOOL_TRACING_DATA ? cursor_u32(&cursor)
                                                                      : 0;
            layer->is_lost = false;
            *rest = span_from(*rest, size);
            return true;
        }
        layer->is_lost = true;
        layer->skipped_bytes++;
    }
    return false;
}

static void keep_rest(struct layer *layer, struct span rest) {
    if (rest.size)
        memmove(layer->unread.items, rest.bytes, rest.size);
    layer->unread.count = rest.size;
}

static bool is_too_dense(const struct stream *stream) {
    return stream->unpacked_records + stream->unpacked.skipped_bytes / SKIPPED_BYTES_PER_RECORD >
           SPARE_RECORDS + MOST_RECORDS_PER_BYTE * stream->packed_bytes;
}

/* All compressed records are one zstd stream, and a record within it may span two of them. */
static void unpack(struct stream *stream, struct perf_record packed) {
    struct cursor cursor = perf_cursor(stream->facts, packed.body);
    struct span bytes =
        packed.type == TOOL_COMPRESSED ? packed.body : cursor_take(&cursor, cursor_u64(&cursor));
    struct layer *layer = &stream->unpacked;
    stream->zstd = stream->zstd ? stream->zstd : ZSTD_createDCtx();
    stream->outcome.skipped_bytes += cursor.failed ? packed.body.size : 0;
    ZSTD_inBuffer from = {bytes.bytes, bytes.size};
    for (bool may_hold_more = false; (from.pos < from.size || may_hold_more) && !is_too_dense(stream);) {
        size_t before = from.pos;
        ARRAY_RESERVE(layer->unread, layer->unread.count + PIECE_SIZE);
        ZSTD_outBuffer to = {layer->unread.items + layer->unread.count, PIECE_SIZE};
        if (!stream->zstd || ZSTD_isError(ZSTD_decompressStream(stream->zstd, &to, &from))) {
            stream->outcome.skipped_bytes += bytes.size;
            ZSTD_freeDCtx(stream->zstd);
            stream->zstd = NULL;
            layer->unread.count = 0;
            return;
        }
        stream->packed_bytes += from.pos - before;
        may_hold_more = to.pos == to.size;
        layer->unread.count += to.pos;
        struct span rest = buffer_span(&layer->unread);
        for (struct perf_record record; next_record(stream, layer, &rest, &record);
             stream->unpacked_records++)
            stream->on_record(stream->context, record);
        keep_rest(layer, rest);
    }
}

static void deliver_all(struct stream *stream) {
    struct span rest = buffer_span(&stream->file.unread);
    for (struct perf_record record; next_record(stream, &stream->file, &rest, &record);) {
        if (record.type == TOOL_COMPRESSED || record.type == TOOL_COMPRESSED_ALIGNED)
            unpack(stream, record);
        else
            stream->on_record(stream->context, record);
    }
    keep_rest(&stream->file, rest);
}

struct stream_outcome perf_read_records(struct input *input, const struct perf_facts *facts,
                                        struct perf_layout layout,
                                        void (*on_record)(void *context, struct perf_record record),
                                        void *context) {
    struct stream stream = {facts, on_record, context};
    struct buffer *unread = &stream.file.unread;
    struct progress progress = progress_start();
    buffer_bytes(unread, input->start.items, input->start.count);
    uint64_t size = unread->count;
    for (size_t got = 1; got && !is_too_dense(&stream); size += got) {
        deliver_all(&stream);
        size_t before = unread->count;
        if (!read_all(input->fd, (size_t)LESSER(PIECE_SIZE, layout.data_size - size), unread))
            stream.outcome.failure = errno;
        got = unread->count - before;
        progress_update(&progress, "reading perf's samples, %llu MB", (unsigned long long)(size >> 20));
    }
    progress_end(&progress);
    stream.outcome.is_too_dense = is_too_dense(&stream);
    stream.outcome.skipped_bytes += stream.file.skipped_bytes + stream.unpacked.skipped_bytes;
    uint64_t unfinished = unread->count + stream.unpacked.unread.count + (stream.file.payload_left > 0);
    if (layout.data_size == UINT64_MAX ? unfinished : size < layout.data_size)
        stream.outcome.is_cut = true;
    else
        stream.outcome.skipped_bytes += unfinished;
    ZSTD_freeDCtx(stream.zstd);
    buffer_deinit(unread);
    buffer_deinit(&stream.unpacked.unread);
    return stream.outcome;
}
