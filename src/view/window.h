/* The last moments of a growing capture, as a capture of their own. A profile of it takes the same time
 * however long the run has been. */
#pragma once
#include "capture/capture.h"

struct window {
    struct capture capture; /* it shares all but its lanes, samples and calls with the whole */
    uint64_t from_ns, to_ns;
    struct buffer batches[WEIGHT_FIRST_EVENT];
};

/* Also makes `whole` forget what no later window will need. */
void window_init(struct capture *whole, uint64_t length_ns, struct window *window);
void window_deinit(struct window *window);
