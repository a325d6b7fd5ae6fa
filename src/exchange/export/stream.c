#include "exchange/export/stream.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <zlib.h>

enum { WRITE_SIZE = 1 << 16 };

void stream_compress(struct stream *stream) {
    enum { WITH_GZIP_HEADER = 16, USUAL_MEMORY_LEVEL = 8 };
    stream->gzip = NEW(z_stream);
    if (deflateInit2(stream->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     USUAL_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        stream->cause = ENOMEM;
}

static void write_span(struct stream *stream, struct span span) {
    if (!stream->cause && !write_all(stream->fd, span))
        stream->cause = errno ? errno : EIO;
}

static void write_compressed(struct stream *stream, bool is_last) {
    z_stream *gzip = stream->gzip;
    uint8_t packed[WRITE_SIZE];
    gzip->next_in = stream->buffer.items;
    gzip->avail_in = (uInt)stream->buffer.count;
    for (gzip->avail_out = 0; !gzip->avail_out && !stream->cause;) {
        gzip->next_out = packed;
        gzip->avail_out = sizeof packed;
        deflate(gzip, is_last ? Z_FINISH : Z_NO_FLUSH);
        write_span(stream, (struct span){packed, sizeof packed - gzip->avail_out});
    }
}

static void write_buffer(struct stream *stream, bool is_last) {
    if (stream->gzip)
        write_compressed(stream, is_last);
    else
        write_span(stream, buffer_span(&stream->buffer));
    stream->buffer.count = 0;
}

bool stream_drain(struct stream *stream) {
    if (stream->buffer.count >= WRITE_SIZE)
        write_buffer(stream, false);
    return !stream->cause;
}

bool stream_finish(struct stream *stream) {
    write_buffer(stream, true);
    if (stream->gzip)
        deflateEnd(stream->gzip);
    free(stream->gzip);
    stream->gzip = NULL;
    buffer_deinit(&stream->buffer);
    return !stream->cause;
}

void put_plain_name(struct buffer *buffer, const char *name) {
    name += strspn(name, " \t");
    text_put_printable(buffer, *name ? name : "?");
}

void put_valid_text(struct buffer *buffer, const char *text) {
    while (*text)
        text_put_character(buffer, text_next_character(&text));
}
