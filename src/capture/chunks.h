/* The container: a file header, then checksummed chunks of records. docs/capture-format.md specifies it. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"

#define CAPTURE_VERSION 1
#define MAX_CHUNK_SIZE ((size_t)256 << 20)

struct chunk_writer {
    int fd;
    int failure; /* the errno of the first failed write; nothing is written after it */
    uint32_t chunk_count;
    struct buffer payload;
};

/* Writes the file header. */
void chunk_writer_init(int fd, struct chunk_writer *writer);
void chunk_writer_deinit(struct chunk_writer *writer);
void chunk_writer_add(struct chunk_writer *writer, uint64_t kind, struct span body);
/* Ends the chunk, and writes it. */
void chunk_writer_flush(struct chunk_writer *writer);

/* Takes bytes in pieces of any size, and passes on the records of each chunk that is whole. */
struct chunk_reader {
    void (*on_record)(void *context, uint64_t kind, struct span body);
    void *context;
    struct buffer unread;
    uint64_t offset; /* of `unread`, in the file */
    bool has_header;
    uint32_t next_chunk;
    uint64_t damaged_bytes, missing_chunks, unfinished_bytes;
};

/* Both are false if this is not a capture that can be read at all. The error does not name the file. */
bool chunk_reader_feed(struct chunk_reader *reader, struct span bytes, struct error *error);
bool chunk_reader_end(struct chunk_reader *reader, struct error *error);
void chunk_reader_deinit(struct chunk_reader *reader);
