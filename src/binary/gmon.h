/* The gmon.out that a program built with -pg leaves, as <sys/gmon_out.h> lays it out. No I/O. */
#pragma once
#include "base/cursor.h"

/* The bins divide [low_address, high_address) evenly. */
struct gmon_histogram {
    uint64_t low_address, high_address;
    uint32_t rate_hz;
    struct span bins; /* 16-bit counts of samples; fewer than bin_count if the file is cut */
    uint32_t bin_count;
};

struct gmon_arc {
    uint64_t from_address; /* where the call returns to, rounded down to a multiple of two words */
    uint64_t to_address;   /* where the callee's call of mcount returns to */
    uint32_t calls;
};

struct gmon {
    ARRAY(struct gmon_histogram) histograms;
    ARRAY(struct gmon_arc) arcs;
    uint32_t version;
    bool is_big_endian;
    bool is_cut;         /* in the middle of a record */
    size_t unread_bytes; /* from the first record that makes no sense */
};

enum { GMON_VERSION = 1 };

bool is_gmon(struct span file);
/* As much as can be read; nothing but the version, if that is not GMON_VERSION. */
void gmon_init_partial(struct span file, unsigned word_size, struct gmon *gmon);

/* The file does not tell its word size, which is the program's: 4 or 8. False, with nothing to free, if it is
 * damaged or no gmon.out. The result points into the bytes. */
bool gmon_init(struct span file, unsigned word_size, struct gmon *gmon);
void gmon_deinit(struct gmon *gmon);
