/* Writes a merged capture. It holds each of its parts whole, so that each can still be read by itself. */
#pragma once
#include "capture/capture.h"
#include "capture/writer.h"

enum { MOST_PARTS = 1 << 16 };

struct joiner {
    struct capture_writer writer;
    size_t part_count, repeated_count;
    struct map runs; /* to notice one that comes twice */
    char *first_name, *kind;
};

void joiner_init(int fd, struct joiner *joiner);
void joiner_deinit(struct joiner *joiner);

/* `bytes` are the file of `capture`, which may be a merged one. The error goes after its name. */
bool joiner_add(struct joiner *joiner, const char *name, const struct capture *capture, struct span bytes,
                struct error *error);
