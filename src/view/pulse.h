/* What a running program has done in its last two seconds. */
#pragma once
#include "capture/capture.h"
#include "report/json/writer.h"
#include "symbols/locate.h"
#include "view/side_job.h"

/* All zeroes but the paths is one that has read nothing. */
struct pulse {
    const struct search_paths *paths;
    struct capture_follower follower;
    struct side_job naming;
    size_t named_frames;
    uint64_t naming_due_ns;
    bool skips_debug_info; /* since that has proved too slow */
};

/* Reads what is new in the capture, and writes the figures into an open object. */
void pulse_take(struct pulse *pulse, int capture_fd, struct json *json);
/* Takes in names that have been found meanwhile. */
void pulse_tend(struct pulse *pulse);
void pulse_deinit(struct pulse *pulse);
