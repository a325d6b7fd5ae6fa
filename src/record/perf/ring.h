/* A ring buffer that the kernel fills with perf records. They are read in place. */
#pragma once
#include "base/buffer.h"

#include <linux/perf_event.h>

struct ring_record {
    uint32_t type;
    uint16_t misc;
    uint64_t time_ns;
    struct span body; /* valid until the ring is next used */
};

struct ring {
    struct perf_event_mmap_page *control; /* NULL if it is not mapped */
    const uint8_t *data;
    size_t size;
    uint64_t head, tail;
    uint64_t clock_offset_ns; /* added to each time */
    struct buffer wrapped;    /* a copy of a record that runs over the end */
    uint16_t next_size;       /* 0 until `next` has been read */
    struct ring_record next;
};

/* `size` is a power of two, and at least a page. */
bool ring_map(int fd, size_t size, struct ring *ring);
void ring_unmap(struct ring *ring);

/* Takes note of what the kernel has written. Returns how many bytes are unread. */
size_t ring_refresh(struct ring *ring);
/* The oldest record, or NULL. Every event must have been opened with sample_id_all, TID, TIME and ID. */
const struct ring_record *ring_peek(struct ring *ring);
/* Gives its space back to the kernel. */
void ring_advance(struct ring *ring);
