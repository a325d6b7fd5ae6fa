/* Where an export goes. Formats append to `buffer`, and call stream_drain now and then, so that no export is
 * ever whole in memory. After a failure the rest is dropped, so only the end needs checking. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

struct stream {
    int fd;
    const char *path; /* of `fd`, if that is a new file of our own; else NULL */
    struct buffer buffer;
    struct z_stream_s *gzip;
    int cause;          /* the errno of the first failure */
    struct error error; /* its message, if it was not a write that failed */
};

/* Before anything is written. */
void stream_compress(struct stream *stream);
/* Writes the buffer out if it has grown large. False once anything has failed. */
bool stream_drain(struct stream *stream);
/* Writes the rest, and frees it all. */
bool stream_finish(struct stream *stream);

/* For formats without escapes: a name that keeps to its line, is not blank, and does not start with a space.
 */
void put_plain_name(struct buffer *buffer, const char *name);
/* For formats that hold any text, as long as it is UTF-8. */
void put_valid_text(struct buffer *buffer, const char *text);
