/* Each takes any bytes at all, and passes if nothing crashes, leaks or hangs. */
#pragma once
#include "base/cursor.h"
#include "capture/capture.h"

typedef void fuzz_target(struct span input);
fuzz_target fuzz_binary, fuzz_capture, fuzz_channel, fuzz_import, fuzz_replay, fuzz_stages;

/* Through the analysis, and into every kind of output. */
void show_in_every_way(const struct capture *capture, size_t choice);
