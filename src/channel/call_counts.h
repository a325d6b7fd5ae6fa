/* Shared memory in which the agents count the calls of code built with -pg or -finstrument-functions.
 *
 * Each thread adds to arcs of its own, so counting takes no lock, and the recorder reads them as they grow,
 * so a crash loses nothing. Addresses come with the file that they are in: by the time that they are read,
 * the process may be gone, or another library may be in that place. */
#pragma once
#include <stdint.h>

enum { ARC_PAGE_SIZE = 4096, ARC_PAGES = 32768, ARCS_IN_PAGE = 72, CODE_FILES = 4096 };

enum arc_point {
    ARC_SITE,     /* where the function that called the hook returns to */
    ARC_HOOK,     /* where the hook returns to */
    ARC_FUNCTION, /* what -finstrument-functions says was entered, which may be inlined; 0 with -pg */
    ARC_POINTS,
};

struct shared_arc {
    uint64_t addresses[ARC_POINTS];
    uint64_t calls;               /* 0 until the rest is written */
    uint32_t next;                /* in its thread's hash chain, as an offset in this memory */
    uint32_t offsets[ARC_POINTS]; /* from the start of each address's mapping */
    uint16_t files[ARC_POINTS];   /* 0 if unknown */
};

enum arc_page_state { PAGE_FREE, PAGE_CLAIMED, PAGE_IN_USE, PAGE_RETIRED };

/* The recorder frees it, zeroed, once it is retired or its thread is gone. */
struct arc_page {
    _Alignas(ARC_PAGE_SIZE) int32_t pid;
    int32_t tid;
    uint32_t arc_count; /* passes ARCS_IN_PAGE when it is full */
    uint32_t previous;  /* of the same thread, as a number from 1 */
    struct shared_arc arcs[ARCS_IN_PAGE];
};

/* A mapping, wherever it lies in each process. */
struct code_file {
    uint64_t size;
    char line[4088]; /* of /proc/self/maps, after the addresses */
};

struct call_counts {
    uint32_t page_count; /* no later one has been used */
    uint32_t was_stopped;
    uint64_t lost_calls;
    uint8_t page_states[ARC_PAGES];
    uint64_t file_hashes[CODE_FILES];
    struct code_file files[CODE_FILES];
    struct arc_page pages[ARC_PAGES];
};
