/* What the user asks of a GL program, on the command line and in the live view. */
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "channel/gl_desk.h"

#include <sys/types.h>

/* All zeroes means that there is no GL option. The desk stays shared with processes that are forked later. */
struct gl_options {
    struct gl_desk *desk;
    int fd;
    ARRAY(uint64_t) frames, shaders; /* that the command line names */
};

bool gl_options_open(struct gl_options *options, struct error *error);
void gl_options_close(struct gl_options *options);

/* Each takes an option's value. */
bool gl_want_frame(struct gl_options *options, const char *value, struct error *error);
bool gl_want_shader(struct gl_options *options, const char *value, struct error *error);

void gl_ask_for_next_frame(struct gl_desk *desk);
/* An empty source takes the edit back. Returns the edit's version, or 0. Only one process edits at a time. */
uint32_t gl_edit_shader(struct gl_desk *desk, pid_t pid, uint32_t shader, const char *source,
                        struct error *error);

/* For a desk on another machine: the frames asked for, and the edits. The first is false while one is being
 * written. */
bool gl_put_wishes(const struct gl_desk *desk, struct buffer *wishes);
void gl_take_wishes(struct span wishes, struct gl_desk *desk);
