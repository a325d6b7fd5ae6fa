/* Carries what the user asks of a GL program from the desk here to the one on the target. */
#pragma once
#include "record/gles/gl_options.h"
#include "remote/outpost.h"

/* Sends the library and the shaders, and adds the recorder's options to the script. */
bool remote_gl_start(const struct outpost *outpost, const struct gl_options *options, struct buffer *script,
                     struct error *error);
/* `passed` is how many changes the desk had had when they were last passed on. */
void remote_gl_pass_wishes(const struct outpost *outpost, const struct gl_desk *desk, uint32_t *passed);
