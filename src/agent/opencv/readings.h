/* The clock's recent readings on all threads, by their value. Room is made at the cost of the sites that read
 * most often, so a timer around the whole program outlasts any number within it. No call waits for another.
 */
#pragma once
#include "agent/opencv/sites.h"

#include <sys/types.h>

struct reading {
    uint64_t key;     /* its time, or the debit that holds it */
    uint64_t time_ns; /* on CLOCK_MONOTONIC, which is what OpenCV reads on Linux */
    struct site *site;
    uint32_t serial; /* among its site's readings */
    uint32_t ticket; /* its thread's */
    pid_t pid;
    bool is_paired;             /* as a start or as an end */
    uint64_t stopped_ns;        /* the end of the last call that it started, or 0 */
    const struct site *stopper; /* where that end was read */
};

void readings_add(struct reading reading);
/* `bits` are an integer, or a double of ticks, microseconds, milliseconds or seconds. NULL if they are no
 * reading, or one of several. The result may be replaced at any time: trust a copy whose key stays. */
struct reading *readings_find(uint64_t bits, uint64_t now_ns);
struct reading *readings_find_debit(uint64_t bits, uint64_t now_ns);
