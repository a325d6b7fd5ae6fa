/* Writes one process's GL frames to the capture: one by one while an allowance lasts, and then in short runs.
 */
#pragma once
#include "channel/device_rings.h"
#include "record/recorder.h"

enum { REMEMBERED_FRAMES = 256 }; /* a frame's GPU time comes later than the frame */

/* Shared by all processes. */
struct frame_logs {
    struct recorder *recorder;
    uint64_t record_count, single_count;
    ARRAY(struct stage_call)
    swaps; /* for the stages, which also remove them. Their times are CLOCK_MONOTONIC's */
};

struct frame_log {
    struct frame_counts counts; /* of the frame whose note comes next */
    uint64_t counted_number, latest_number;
    struct gl_frames_record open;        /* its id is 0 if there is none */
    struct gl_gpu_record gpu, early_gpu; /* the latter is of the frame under way */
    struct {
        uint64_t number, record;
    } recent[REMEMBERED_FRAMES];
};

void frame_log_on_note(struct frame_logs *logs, struct frame_log *log, pid_t pid,
                       const struct device_note *note);
void frame_log_flush(struct frame_logs *logs, struct frame_log *log);
