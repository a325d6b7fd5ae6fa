#include "agent/gles/pixels.h"

#include <stdlib.h>

static bool is_cube_face(GLenum target) {
    return target >= GL_TEXTURE_CUBE_MAP_POSITIVE_X && target <= GL_TEXTURE_CUBE_MAP_NEGATIVE_Z;
}

static GLenum binding_for(GLenum target) {
    return is_cube_face(target) || target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_BINDING_CUBE_MAP
           : target == GL_TEXTURE_2D                             ? GL_TEXTURE_BINDING_2D
           : target == GL_TEXTURE_3D                             ? GL_TEXTURE_BINDING_3D
           : target == GL_TEXTURE_2D_ARRAY                       ? GL_TEXTURE_BINDING_2D_ARRAY
                                                                 : 0;
}

void note_texture_size(const struct gl_call *call) {
    GLenum binding = binding_for((GLenum)argument(call, SLOT_TARGET, 0));
    if (call->context->version >= 31 || call->context->is_lost || argument(call, SLOT_LEVEL, 0) ||
        (binding != GL_TEXTURE_BINDING_2D && binding != GL_TEXTURE_BINDING_CUBE_MAP))
        return;
    uint64_t key = object_key(call->context, (GLuint)integer_of(binding));
    LOCKED;
    table_set_number(
        ENTRY_TEXTURE, key,
        (uint32_t)(argument(call, SLOT_WIDTH, 0) << 16 | (argument(call, SLOT_HEIGHT, 0) & 0xffff)));
}

struct texture_shape shape_of_texture(const struct gl_context *context, struct texture_part part) {
    struct texture_shape shape = {.depth = 1};
    if (context->version < 31) {
        LOCKED;
        uint32_t size = table_number(ENTRY_TEXTURE, object_key(context, part.texture));
        GLint width = (GLint)(size >> 16) >> part.level, height = (GLint)(size & 0xffff) >> part.level;
        return width || height ? (struct texture_shape){width + !width, height + !height, 1} : shape;
    }
    if (!binding_for(part.target))
        return shape;
    GLenum target = is_cube_face(part.target) ? GL_TEXTURE_CUBE_MAP : part.target;
    GLuint bound = (GLuint)integer_of(binding_for(target));
    if (bound != part.texture &&
        !(can_bind(own.glIsTexture, bound) && can_bind(own.glIsTexture, part.texture)))
        return shape;
    own_calls_succeeded();
    if (bound != part.texture)
        own.glBindTexture(target, part.texture);
    if (own_calls_succeeded()) {
        own.glGetTexLevelParameteriv(part.target, part.level, GL_TEXTURE_WIDTH, &shape.width);
        own.glGetTexLevelParameteriv(part.target, part.level, GL_TEXTURE_HEIGHT, &shape.height);
        own.glGetTexLevelParameteriv(part.target, part.level, GL_TEXTURE_DEPTH, &shape.depth);
        own.glGetTexLevelParameteriv(part.target, part.level, GL_TEXTURE_INTERNAL_FORMAT, &shape.format);
    }
    if (bound != part.texture)
        own.glBindTexture(target, bound);
    return shape;
}

bool picture_allocate(struct picture *picture) {
    size_t count = (size_t)picture->width * (size_t)picture->height;
    picture->problem = picture->width <= 0 || picture->height <= 0 ? "its size is not known"
                       : count > LARGEST_IMAGE                     ? "it has more than 4,096 × 4,096 pixels"
                       : !(picture->pixels = calloc(count, sizeof *picture->pixels))
                           ? "there was no memory for it"
                           : NULL;
    return picture->pixels;
}

static struct picture give_up(struct picture picture, const char *problem) {
    free(picture.pixels);
    return (struct picture){picture.width, picture.height, NULL, problem};
}

static uint8_t byte_of(GLenum type, const union uniform_value *row, size_t index) {
    double value = type == GL_FLOAT ? 255 * (double)((const float *)row)[index] + 0.5
                   : type == GL_INT ? (double)((const int32_t *)row)[index]
                                    : (double)((const uint32_t *)row)[index];
    return value > 255 ? 255 : value > 0 ? (uint8_t)value : 0;
}

/* Floats from 0 to 1, and integers from 0 to 255. */
static bool read_wide_pixels(GLenum type, const struct picture *picture) {
    size_t count = 4 * (size_t)picture->width;
    union uniform_value *row = calloc(count / 16 + 1, sizeof *row);
    bool is_read = row;
    for (GLint y = 0; is_read && y < picture->height; y++) {
        own.glReadPixels(0, y, picture->width, 1, type == GL_FLOAT ? GL_RGBA : GL_RGBA_INTEGER, type, row);
        is_read = y || own_calls_succeeded();
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)picture->pixels)[(size_t)y * count + i] = byte_of(type, row, i);
    }
    free(row);
    return is_read;
}

/* From the read buffer, whatever way of packing the program has set. */
static bool read_pixels(const struct gl_context *context, const struct picture *picture) {
    static const GLenum settings[] = {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_SKIP_ROWS,
                                      GL_PACK_SKIP_PIXELS, GL_PACK_REVERSE_ROW_ORDER_ANGLE};
    static const GLenum wide_types[] = {GL_FLOAT, GL_UNSIGNED_INT, GL_INT};
    GLint values[COUNT_OF(settings)], buffer = integer_of(GL_PIXEL_PACK_BUFFER_BINDING);
    if (!can_bind(own.glIsBuffer, (GLuint)buffer))
        return false;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        values[i] = integer_of(settings[i]);
        own.glPixelStorei(settings[i], i ? 0 : 4);
    }
    if (buffer)
        own.glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    own_calls_succeeded();
    own.glReadPixels(0, 0, picture->width, picture->height, GL_RGBA, GL_UNSIGNED_BYTE, picture->pixels);
    bool is_read = own_calls_succeeded();
    for (size_t i = 0; !is_read && context->version >= 30 && i < COUNT_OF(wide_types); i++)
        is_read = read_wide_pixels(wide_types[i], picture);
    if (buffer)
        own.glBindBuffer(GL_PIXEL_PACK_BUFFER, (GLuint)buffer);
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        own.glPixelStorei(settings[i], values[i]);
    return is_read;
}

struct bound_targets {
    GLuint draw, read;
};

/* OpenGL ES 2 has two only with an extension, and otherwise leaves the value alone. */
static struct bound_targets bound_targets(void) {
    GLint draw = integer_of(GL_FRAMEBUFFER_BINDING), read = draw;
    own.glGetIntegerv(GL_READ_FRAMEBUFFER_BINDING, &read);
    return (struct bound_targets){(GLuint)draw, (GLuint)read};
}

static void bind_targets(struct bound_targets targets) {
    own.glBindFramebuffer(GL_FRAMEBUFFER, targets.draw);
    if (targets.read != targets.draw)
        own.glBindFramebuffer(GL_READ_FRAMEBUFFER, targets.read);
}

struct picture read_texture(const struct gl_context *context, struct texture_part part) {
    struct texture_shape shape = shape_of_texture(context, part);
    struct picture picture = {shape.width, shape.height};
    if (!binding_for(part.target))
        return give_up(picture, "textures of this kind cannot be read back");
    if (!can_bind(own.glIsTexture, part.texture))
        return give_up(picture, "the program has deleted it");
    if (!picture_allocate(&picture))
        return picture;
    struct bound_targets before = bound_targets();
    GLuint framebuffer = 0;
    own.glGenFramebuffers(1, &framebuffer);
    own.glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    if (part.target == GL_TEXTURE_2D || is_cube_face(part.target))
        own.glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, part.target, part.texture,
                                   part.level);
    else if (context->version >= 30)
        own.glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, part.texture, part.level,
                                      part.layer);
    bool is_read = own.glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE &&
                   read_pixels(context, &picture);
    bind_targets(before);
    own.glDeleteFramebuffers(1, &framebuffer);
    return is_read || draw_texture_aside(context, part, &picture)
               ? picture
               : give_up(picture, "the driver cannot read its format back");
}

static GLint attachment_integer(GLenum attachment, GLenum name) {
    GLint value = 0;
    own.glGetFramebufferAttachmentParameteriv(GL_FRAMEBUFFER, attachment, name, &value);
    return value;
}

static struct texture_part attached_texture(GLenum attachment) {
    GLenum face = (GLenum)attachment_integer(attachment, GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE);
    return (struct texture_part){
        (GLuint)attachment_integer(attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME),
        face ? face : GL_TEXTURE_2D, attachment_integer(attachment, GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL)};
}

/* Failing all else, as much as the viewport covers. */
static struct texture_shape shape_of_attachment(const struct gl_context *context, GLenum attachment) {
    struct texture_shape shape = {0};
    GLuint bound = (GLuint)integer_of(GL_RENDERBUFFER_BINDING),
           name = (GLuint)attachment_integer(attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME);
    if (attachment_integer(attachment, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != GL_RENDERBUFFER) {
        shape = shape_of_texture(context, attached_texture(attachment));
    } else if (can_bind(own.glIsRenderbuffer, bound) && can_bind(own.glIsRenderbuffer, name)) {
        own.glBindRenderbuffer(GL_RENDERBUFFER, name);
        own.glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_WIDTH, &shape.width);
        own.glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_HEIGHT, &shape.height);
        own.glGetRenderbufferParameteriv(GL_RENDERBUFFER, GL_RENDERBUFFER_INTERNAL_FORMAT, &shape.format);
        own.glBindRenderbuffer(GL_RENDERBUFFER, bound);
    }
    GLint viewport[4] = {0};
    own.glGetIntegerv(GL_VIEWPORT, viewport);
    return shape.width ? shape : (struct texture_shape){viewport[0] + viewport[2], viewport[1] + viewport[3]};
}

/* One with several samples for each pixel has to be copied to a plain one first. */
static bool read_resolved(const struct gl_context *context, GLint format, const struct picture *picture) {
    GLuint framebuffer = 0, storage = 0, bound = (GLuint)integer_of(GL_RENDERBUFFER_BINDING);
    if (!can_bind(own.glIsRenderbuffer, bound))
        return false;
    bool is_cut = own.glIsEnabled(GL_SCISSOR_TEST);
    own.glGenRenderbuffers(1, &storage);
    own.glBindRenderbuffer(GL_RENDERBUFFER, storage);
    own.glRenderbufferStorage(GL_RENDERBUFFER, format ? (GLenum)format : GL_RGBA8, picture->width,
                              picture->height);
    own.glGenFramebuffers(1, &framebuffer);
    own.glBindFramebuffer(GL_DRAW_FRAMEBUFFER, framebuffer);
    own.glFramebufferRenderbuffer(GL_DRAW_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, storage);
    own.glDisable(GL_SCISSOR_TEST);
    own.glBlitFramebuffer(0, 0, picture->width, picture->height, 0, 0, picture->width, picture->height,
                          GL_COLOR_BUFFER_BIT, GL_NEAREST);
    bool is_copied = own_calls_succeeded();
    own.glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
    bool is_read = is_copied && read_pixels(context, picture);
    if (is_cut)
        own.glEnable(GL_SCISSOR_TEST);
    own.glBindRenderbuffer(GL_RENDERBUFFER, bound);
    own.glDeleteFramebuffers(1, &framebuffer);
    own.glDeleteRenderbuffers(1, &storage);
    return is_read;
}

static struct picture read_colours(const struct gl_context *context, struct bound_targets before,
                                   GLenum buffer) {
    struct texture_shape shape = before.draw ? shape_of_attachment(context, buffer)
                                             : (struct texture_shape){context->width, context->height};
    struct picture picture = {shape.width, shape.height};
    if (!before.draw && context->read_surface != context->draw_surface)
        return give_up(picture, "the context reads from another surface");
    if (!picture_allocate(&picture))
        return picture;
    own.glBindFramebuffer(GL_FRAMEBUFFER, before.draw);
    GLenum read_buffer = context->version >= 30 ? (GLenum)integer_of(GL_READ_BUFFER) : buffer;
    if (read_buffer != buffer)
        own.glReadBuffer(buffer);
    bool is_read =
        read_pixels(context, &picture) || (context->version >= 30 && integer_of(GL_SAMPLE_BUFFERS) &&
                                           read_resolved(context, shape.format, &picture));
    own.glBindFramebuffer(GL_FRAMEBUFFER, before.draw);
    if (read_buffer != buffer)
        own.glReadBuffer(read_buffer);
    bind_targets(before);
    return is_read ? picture : give_up(picture, "the driver cannot read it back");
}

struct picture read_draw_target(const struct gl_context *context, struct text *name) {
    struct bound_targets before = bound_targets();
    if (before.draw)
        text_add(name, "frame buffer %u", before.draw);
    else
        text_add(name, "the surface");
    if (context->lacks_errors)
        return (struct picture){
            .problem = "its context has no error checks (KHR_no_error), so no image or input is read"};
    if (!before.draw)
        return read_colours(context, before, GL_BACK);
    GLenum buffer = context->version >= 30 ? (GLenum)integer_of(GL_DRAW_BUFFER0) : GL_COLOR_ATTACHMENT0;
    for (GLint i = 1; !buffer && i < integer_of(GL_MAX_DRAW_BUFFERS); i++)
        buffer = (GLenum)integer_of(GL_DRAW_BUFFER0 + (GLenum)i);
    if (buffer && attachment_integer(buffer, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != GL_NONE)
        return read_colours(context, before, buffer);
    if (attachment_integer(GL_DEPTH_ATTACHMENT, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != GL_TEXTURE)
        return (struct picture){.problem = "it has no colour buffer"};
    text_add(name, ", its depth");
    return read_texture(context, attached_texture(GL_DEPTH_ATTACHMENT));
}
