#include "capture/chunks.h"

#include "base/checksum.h"
#include "base/file.h"

#include <errno.h>

/* The line ending shows up a transfer in text mode. */
static const uint8_t magic[12] = "\x89whyslow\r\n\x1a\n";
static const uint8_t chunk_marker[4] = "\xf7wsc";

enum { FILE_HEADER_SIZE = 20, CHUNK_HEADER_SIZE = 20, CHECKSUM_SIZE = 4, USUAL_CHUNK_SIZE = 64 << 10 };

static void write_checked_header(struct chunk_writer *writer, struct buffer *header, struct span payload) {
    buffer_u32(header, checksum_update(0, buffer_span(header)));
    buffer_bytes(header, payload.bytes, payload.size);
    if (!writer->failure && !write_all(writer->fd, buffer_span(header)))
        writer->failure = errno ? errno : EIO;
}

void chunk_writer_init(int fd, struct chunk_writer *writer) {
    *writer = (struct chunk_writer){.fd = fd};
    AUTO_BUFFER header = {0};
    buffer_bytes(&header, magic, sizeof magic);
    buffer_u32(&header, CAPTURE_VERSION);
    write_checked_header(writer, &header, (struct span){0});
}

void chunk_writer_deinit(struct chunk_writer *writer) {
    buffer_deinit(&writer->payload);
}

void chunk_writer_flush(struct chunk_writer *writer) {
    if (!writer->payload.count)
        return;
    AUTO_BUFFER header = {0};
    buffer_bytes(&header, chunk_marker, sizeof chunk_marker);
    buffer_u32(&header, writer->chunk_count++);
    buffer_u32(&header, (uint32_t)writer->payload.count);
    buffer_u32(&header, checksum_update(0, buffer_span(&writer->payload)));
    write_checked_header(writer, &header, buffer_span(&writer->payload));
    writer->payload.count = 0;
}

void chunk_writer_add(struct chunk_writer *writer, uint64_t kind, struct span body) {
    if (writer->payload.count + body.size > USUAL_CHUNK_SIZE)
        chunk_writer_flush(writer);
    buffer_uleb(&writer->payload, kind);
    buffer_counted(&writer->payload, body);
}

static bool header_is_intact(struct span header) {
    struct cursor checksum = cursor_at(header, header.size - CHECKSUM_SIZE);
    return checksum_update(0, span_part(header, 0, header.size - CHECKSUM_SIZE)) == cursor_u32(&checksum);
}

static bool starts_like_capture(struct span bytes, struct error *error) {
    size_t compared = LESSER(bytes.size, sizeof magic);
    if (!compared || !memcmp(bytes.bytes, magic, compared))
        return true;
    if (compared > 8 && !memcmp(bytes.bytes + 1, "whyslow", 7))
        return FAIL(error,
                    "is a damaged capture, perhaps one copied as text. Copy it again, in binary mode.");
    return FAIL(error, "is not a whyslow capture. `whyslow record -- PROGRAM` makes one.");
}

static bool read_file_header(struct chunk_reader *reader, struct span header, struct error *error) {
    struct cursor cursor = cursor_at(header, sizeof magic);
    uint32_t version = cursor_u32(&cursor);
    reader->has_header = true;
    if (!header_is_intact(header))
        reader->damaged_bytes += header.size;
    else if (version != CAPTURE_VERSION)
        return FAIL(error, "has format version %u, and this whyslow reads version %d. Upgrade whyslow.",
                    version, CAPTURE_VERSION);
    return true;
}

static void deliver(struct chunk_reader *reader, struct span payload) {
    for (struct cursor cursor = cursor_over(payload); cursor.left;) {
        size_t left = cursor.left;
        uint64_t kind = cursor_uleb(&cursor);
        struct span body = cursor_counted(&cursor);
        if (cursor.failed)
            reader->damaged_bytes += left;
        else
            reader->on_record(reader->context, kind, body);
    }
}

/* Returns how many bytes it has dealt with, or 0 if it needs more. */
static size_t read_chunk(struct chunk_reader *reader, struct span bytes) {
    struct span header = span_part(bytes, 0, CHUNK_HEADER_SIZE);
    if (!header.size)
        return 0;
    struct cursor cursor = cursor_at(header, sizeof chunk_marker);
    uint32_t number = cursor_u32(&cursor), size = cursor_u32(&cursor), checksum = cursor_u32(&cursor);
    if (memcmp(header.bytes, chunk_marker, sizeof chunk_marker) != 0 || !header_is_intact(header) ||
        size > MAX_CHUNK_SIZE) {
        const uint8_t *next = memchr(bytes.bytes + 1, chunk_marker[0], bytes.size - 1);
        size_t skipped = next ? (size_t)(next - bytes.bytes) : bytes.size;
        reader->damaged_bytes += skipped;
        return skipped;
    }
    size_t whole_size = CHUNK_HEADER_SIZE + (size_t)size;
    if (whole_size > bytes.size)
        return 0;
    struct span payload = span_part(bytes, CHUNK_HEADER_SIZE, size);
    if (checksum_update(0, payload) != checksum || number < reader->next_chunk) {
        reader->damaged_bytes += whole_size;
        return whole_size;
    }
    reader->missing_chunks += number - reader->next_chunk;
    reader->next_chunk = number + 1;
    deliver(reader, payload);
    return whole_size;
}

bool chunk_reader_feed(struct chunk_reader *reader, struct span bytes, struct error *error) {
    buffer_bytes(&reader->unread, bytes.bytes, bytes.size);
    struct span rest = buffer_span(&reader->unread);
    if (!reader->has_header) {
        if (!starts_like_capture(rest, error))
            return false;
        if (rest.size < FILE_HEADER_SIZE)
            return true;
        if (!read_file_header(reader, span_part(rest, 0, FILE_HEADER_SIZE), error))
            return false;
        rest = span_from(rest, FILE_HEADER_SIZE);
        reader->offset = FILE_HEADER_SIZE;
    }
    for (size_t used; (used = read_chunk(reader, rest));) {
        rest = span_from(rest, used);
        reader->offset += used;
    }
    if (rest.size && rest.size < reader->unread.count)
        memmove(reader->unread.items, rest.bytes, rest.size);
    reader->unread.count = rest.size;
    return true;
}

bool chunk_reader_end(struct chunk_reader *reader, struct error *error) {
    reader->unfinished_bytes = reader->unread.count;
    if (reader->has_header)
        return true;
    return FAIL(error, "%s. `whyslow record -- PROGRAM` makes a capture.",
                reader->unread.count ? "ends inside its header" : "is empty");
}

void chunk_reader_deinit(struct chunk_reader *reader) {
    buffer_deinit(&reader->unread);
}
