/* An OpenGL ES program's frames, and those that were captured. Of a filter, only its times apply to them. */
#pragma once
#include "base/arena.h"
#include "capture/gl_records.h"
#include "profile/devices/model.h"

enum gl_series {
    SERIES_FRAME_S,
    SERIES_GPU_S,
    SERIES_SWAP_S,
    SERIES_STALL_S,
    SERIES_CPU_S,
    SERIES_DRAWS,
    SERIES_PRIMITIVES,
    SERIES_STATE_CHANGES,
    SERIES_UPLOADED,
    SERIES_READ_BACK,
    SERIES_COMPILES,
    SERIES_COUNT,
};

/* One frame, several in a row, or with a count of 0 calls that no swap ended. */
struct gl_frames {
    uint64_t start_ns, pid, number, count, flags;
    double longest_s;
    double sums[SERIES_COUNT]; /* NAN where unknown */
};

enum gl_limit {
    LIMIT_UNTOLD,
    LIMIT_BY_CPU,
    LIMIT_BY_GPU,
    LIMIT_BY_VSYNC,
    LIMIT_BY_PRESENTING,
    LIMIT_BY_WAITS,
    LIMIT_BY_GPU_OR_DISPLAY
};

struct gl_item {
    struct gl_item_record record;
    uint32_t node; /* of a draw */
};

struct profile_gl {
    const char *renderer, *version; /* of the first context; NULL if the program had none */
    bool is_software;
    ARRAY(struct gl_frames) frames; /* by start */
    uint64_t frame_count;
    bool lacks_primitives;
    double totals[SERIES_COUNT];
    /* Of the steady frames: those after the first two, and not captured. NAN where unknown. */
    double means[SERIES_COUNT], median_s, p95_s, slowest_s;
    enum gl_limit limit;
    double refresh_hz;            /* if vsync limits it */
    struct profile_devices calls; /* uploads, reads, stalls, builds and swaps */
    ARRAY(struct gl_item) items;  /* those of the whole run, and then by captured frame */
    struct arena storage;
};

#define EACH_GL_ITEM(item, gl, wanted)                                                                       \
    ARRAY_EACH (item, (gl)->items)                                                                           \
        if (item->record.kind == (wanted))

/* As in JSON. */
const char *gl_series_name(enum gl_series series);
const char *gl_limit_name(enum gl_limit limit);
/* A sentence with its evidence, for the caller to free. "" if there are too few frames to tell. */
char *gl_limit_words(const struct profile_gl *gl);
/* Needs the frames. */
void gl_find_limit(struct profile_gl *gl);
void gl_deinit(struct profile_gl *gl);
