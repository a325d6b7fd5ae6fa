/* The live view's part in watching OpenGL ES. */
#pragma once
#include "channel/gl_desk.h"
#include "profile/profile.h"
#include "view/pulse.h"
#include "view/server.h"

/* Into an open object. Nothing, unless the program has a context. */
void put_gl_pulse(struct json *json, const struct profile *profile, const struct capture *whole);
void answer_shaders(struct pulse *pulse, struct reply *reply);
/* The request has a pid and a shader's number on its first line, and then the source, or nothing to revert.
 */
void answer_edit(struct gl_desk *desk, struct reply *reply);
