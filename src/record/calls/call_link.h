/* The recorder's end of channel/call_counts.h: reads the arcs now and then, and writes what they have gained.
 */
#pragma once
#include "capture/counted_calls.h"
#include "channel/call_counts.h"
#include "channel/channel.h"
#include "record/calls/gmon_counts.h"

struct arc_reading {
    struct counted_arc arc;
    uint64_t calls;
};

struct page_reader {
    uint32_t lane;
    bool has_waited;
    ARRAY(struct arc_reading) arcs;
};

struct call_link {
    struct channel *channel;
    struct call_counts *shared; /* only its start is mapped, until a program counts */
    size_t mapped_size;
    int fd;
    ARRAY(struct page_reader) readers; /* by page */
    /* Read, and not yet written. */
    ARRAY(struct counted_arc) arcs;
    ARRAY(uint64_t) calls;
    struct map arc_ids;
    struct map counted_modules; /* by the address of each: its split parts */
    uint64_t opened_at_ns, read_due_ns;
    uint64_t written_until_ns, read_until_ns; /* in the capture's time */
    uint64_t unplaced_calls;                  /* of code that is in no known module */
    bool has_refused;
    struct gmon_watch gmon;
};

/* `channel` is NULL if there is no agent. All zeroes is a closed link. */
void call_link_open(struct channel *channel, struct call_link *link);
void call_link_close(struct call_link *link);

/* After the events of threads and mappings. Does nothing unless it is due. */
void call_link_poll(struct call_link *link, struct recorder *recorder);
/* At the end, if the whole run of a launched program was recorded. */
void call_link_read_gmon(struct call_link *link, struct recorder *recorder);
/* Just before a pause and just before its end. What was counted in a pause is dropped. */
void call_link_write(struct call_link *link, struct recorder *recorder);
