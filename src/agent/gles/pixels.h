/* Reads frame buffers and textures back. All but note_texture_size belong between own_calls_begin and
 * own_calls_end. */
#pragma once
#include "agent/gles/gles.h"

struct picture {
    GLint width, height;
    uint32_t *pixels;    /* RGBA, from the bottom. The caller frees them */
    const char *problem; /* why there are none */
};

struct texture_part {
    GLuint texture;
    GLenum target; /* for a cube map, one of its faces */
    GLint level, layer;
};

struct texture_shape {
    GLint width, height, depth, format; /* 0 where unknown, or if there is no such level */
};

/* Before OpenGL ES 3.1 a texture's size cannot be asked for. */
void note_texture_size(const struct gl_call *call);
struct texture_shape shape_of_texture(const struct gl_context *context, struct texture_part part);

/* Gives it room, unless it has no size or is too large. */
bool picture_allocate(struct picture *picture);
/* Its first colour buffer, or else its depth texture. */
struct picture read_draw_target(const struct gl_context *context, struct text *name);
struct picture read_texture(const struct gl_context *context, struct texture_part part);
/* For a 2D texture that cannot be attached: draws it, in a context of our own. */
bool draw_texture_aside(const struct gl_context *context, struct texture_part part, struct picture *picture);
