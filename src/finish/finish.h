/* Gives a capture its names and lines, so that it outlives the binaries and can be read on any machine. */
#pragma once
#include "capture/capture.h"
#include "record/session.h"
#include "symbols/locate.h"

/* Appends them to a recording that is over. Ctrl-C makes it skip debug info. */
void finish_recording(struct session *session, const struct search_paths *paths);

/* In memory only: names what the recorder did not live to name, and what can now be named better. */
void finish_capture(struct capture *capture, const struct search_paths *paths);
