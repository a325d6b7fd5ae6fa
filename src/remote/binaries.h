/* Names for a capture from another machine. */
#pragma once
#include "capture/writer.h"
#include "remote/target.h"
#include "symbols/locate.h"

/* Reads back what the writer has written. Binaries that are not found here are fetched into the user's cache,
 * unless `transport` is NULL. Then it appends the names. */
void name_remote_capture(const struct transport *transport, const struct search_paths *given,
                         struct capture_writer *writer);
