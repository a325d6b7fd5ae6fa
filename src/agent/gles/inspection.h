/* What is kept of each draw of a captured frame. It all needs the inspection lock. */
#pragma once
#include "agent/gles/pixels.h"

/* capture.c. Adds an item to the frame. */
void capture_item(const struct gl_call *call, struct item item);
bool has_room_for_details(void);

/* images.c */

/* These give an image's id, or 0, and take over the pixels. */
uint32_t store_texture(const struct gl_call *call, struct picture picture);
/* `key` tells targets apart. Each is stored as its change from the last. */
uint32_t store_target(const struct gl_call *call, uint64_t key, struct picture picture,
                      uint64_t *changed_pixels);
void forget_images(void);

/* inputs.c and pipeline.c */

void inspect_inputs(const struct gl_call *call, GLuint program);
void inspect_texture(const struct gl_call *call, const struct variable *sampler, GLint element, GLint unit);
void inspect_state(const struct gl_call *call);
