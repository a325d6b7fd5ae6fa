/* Luminance, compressed and depth textures can be seen only by drawing them. In the program's context that
 * would count in its queries and its transform feedback, so it is done in one that shares its objects and
 * lasts for the frame. */
#include "agent/gles/pixels.h"

static const char vertex[] =
    "#version 300 es\n"
    "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }";
static const char fragment[] =
    "#version 300 es\n"
    "precision highp float; uniform highp sampler2D image; uniform int level; out vec4 colour;"
    "void main() { colour = level < 0 ? vec4(textureSize(image, 0) - 1, 0, 0) : texelFetch(image, "
    "ivec2(gl_FragCoord.xy), level); }";

static struct {
    EGLDisplay display;
    EGLContext handle;
    uint32_t group;
    GLint level_location;
} aside;

/* It is deleted at once, and so goes with our context. */
static void use_copier(void) {
    struct text log = {0};
    GLuint program = own.glCreateProgram(), shaders[] = {compile_shader(GL_VERTEX_SHADER, vertex, &log),
                                                         compile_shader(GL_FRAGMENT_SHADER, fragment, &log)};
    for (size_t i = 0; i < COUNT_OF(shaders); i++) {
        own.glAttachShader(program, shaders[i]);
        own.glDeleteShader(shaders[i]);
    }
    own.glLinkProgram(program);
    own.glUseProgram(program);
    aside.level_location = own.glGetUniformLocation(program, "level");
    own.glDeleteProgram(program);
}

static void draw_level(GLint level, GLsizei width, GLsizei height, uint32_t *pixels) {
    own.glUniform1iv(aside.level_location, 1, &level);
    own.glViewport(0, 0, width, height);
    own.glDrawArrays(GL_TRIANGLES, 0, 3);
    own.glReadPixels(0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

/* What can be shared would outlast our context, and so is deleted. */
static bool draw_texture(struct texture_part part, const struct picture *picture) {
    GLuint framebuffer = 0, storage = 0, sampler = 0;
    GLint base_level = 0;
    own.glGenRenderbuffers(1, &storage);
    own.glBindRenderbuffer(GL_RENDERBUFFER, storage);
    own.glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, picture->width, picture->height);
    own.glGenFramebuffers(1, &framebuffer);
    own.glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    own.glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, storage);
    own.glBindTexture(GL_TEXTURE_2D, part.texture);
    own.glGetTexParameteriv(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, &base_level);
    GLint level = part.level - base_level;
    own.glGenSamplers(1, &sampler);
    own.glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, level ? GL_NEAREST_MIPMAP_NEAREST : GL_NEAREST);
    own.glSamplerParameteri(sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    own.glBindSampler(0, sampler);
    /* With levels missing, a black texture of one pixel stands in for it. */
    uint32_t is_complete = !level;
    if (level)
        draw_level(-1, 1, 1, &is_complete);
    draw_level(level, picture->width, picture->height, picture->pixels);
    bool is_read = !own.glGetError() && level >= 0 && is_complete;
    own.glBindTexture(GL_TEXTURE_2D, 0);
    own.glDeleteFramebuffers(1, &framebuffer);
    own.glDeleteSamplers(1, &sampler);
    own.glDeleteRenderbuffers(1, &storage);
    return is_read;
}

/* A surface that the program has destroyed could not be made current again. */
static bool can_come_back(const struct gl_context *context) {
    EGLint value;
    return own.eglQueryContext(context->display, context->handle, EGL_CONFIG_ID, &value) &&
           (!context->draw_surface ||
            (own.eglQuerySurface(context->display, context->draw_surface, EGL_WIDTH, &value) &&
             own.eglQuerySurface(context->display, context->read_surface, EGL_WIDTH, &value)));
}

void aside_end(void) {
    if (aside.handle)
        own.eglDestroyContext(aside.display, aside.handle);
    aside.handle = NULL;
}

void aside_on_terminate(EGLDisplay display) {
    aside.handle = display == aside.display ? NULL : aside.handle;
}

bool draw_texture_aside(const struct gl_context *context, struct texture_part part, struct picture *picture) {
    static const EGLint attributes[] = {EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE};
    if (part.target != GL_TEXTURE_2D || context->version < 30 || !can_come_back(context))
        return false;
    bool is_new = !aside.handle || aside.group != context->group;
    if (is_new) {
        aside_end();
        aside.handle = own.eglCreateContext(aside.display = context->display, context->config,
                                            context->handle, attributes);
        aside.group = context->group;
    }
    own.glFinish();
    bool is_current =
        aside.handle && own.eglMakeCurrent(context->display, EGL_NO_SURFACE, EGL_NO_SURFACE, aside.handle);
    if (is_current && is_new)
        use_copier();
    bool is_read = is_current && draw_texture(part, picture);
    if (!is_current)
        aside_end();
    own.eglMakeCurrent(context->display, context->draw_surface, context->read_surface, context->handle);
    return is_read;
}
