/* Gives a capture its names and lines, so that it outlives the binaries and can be read on any machine. */
#pragma once
#include "capture/capture.h"
#include "finish/naming.h"
#include "record/recorder.h"
#include "symbols/locate.h"

/* Appends them to a recording that is over. Impatience from before this call does not count. */
void finish_recording(struct recorder *recorder, uint64_t start_ns, const struct search_paths *paths,
                      struct impatience impatience);

/* In memory only: names what the recorder did not live to name, and what can now be named better. */
void finish_capture(struct capture *capture, const struct search_paths *paths);

/* For a capture that is still growing: names again each module that has a frame from that one on, except the
 * kernel. Appends each one's encoded names, after their size. */
void name_new_frames(const struct capture *capture, size_t first_frame, const struct search_paths *paths,
                     struct impatience impatience, struct buffer *encoded);
