#pragma once
#include "profile/profile.h"
#include "report/json/writer.h"

/* What a page needs besides. */
struct gl_extras {
    struct buffer *images; /* their runs are appended; NULL to leave them out */
    bool omits_source;
    uint64_t row_ns; /* frames that start within one such time share a row */
};

void put_gl(struct json *json, const struct profile *profile, struct gl_extras extras);

/* Parts of that, each into an open object. */
void put_gl_dashboard(struct json *json, const struct profile *profile, uint64_t row_ns);
void put_captured_frames(struct json *json, const struct profile *profile, struct gl_extras extras);
/* Each one that was linked, once, with its latest edit. */
void put_gl_shaders(struct json *json, const struct profile_gl *gl, bool has_sources);
