/* The records about OpenGL ES. See records.h. Its timed calls are in device_records.h. */
#pragma once
#include "base/cursor.h"
#include "base/gl_items.h"

/* One frame, or several in a row that came too fast to be stored one by one. */
struct gl_frames_record {
    uint64_t id, pid, number, count, flags;
    uint64_t start_ns, length_ns, longest_ns;
    uint64_t swap_ns, stall_ns, cpu_ns; /* the last of the thread that swapped; 0 if unknown */
    uint64_t draws, primitives, state_changes, uploaded, read_back, compiles;
};

/* Those of one id add up. */
struct gl_gpu_record {
    uint64_t frames, gpu_ns, is_unknown;
};

struct gl_item_record {
    uint64_t kind, time_ns, pid, capture, call;
    uint64_t values[GL_ITEM_VALUES];
    const char *name, *text;
    struct span bytes;
};
