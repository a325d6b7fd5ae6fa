/* What the GL ES test programs share. */
#pragma once
#include "work.h"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <GLES3/gl32.h>
/* It needs the types above. */
#include <GLES2/gl2ext.h>

enum { SIDE = 128 };

#define SHOW(value) printf("%s = %ld\n", #value, (long)(value))

static EGLDisplay display;

static inline EGLContext enter_new_context(EGLContext shared, int side) {
    static const EGLint wanted[] = {EGL_SURFACE_TYPE,
                                    EGL_PBUFFER_BIT,
                                    EGL_RENDERABLE_TYPE,
                                    EGL_OPENGL_ES2_BIT,
                                    EGL_RED_SIZE,
                                    8,
                                    EGL_ALPHA_SIZE,
                                    8,
                                    EGL_NONE};
    EGLConfig config = NULL;
    eglInitialize(display = eglGetDisplay(EGL_DEFAULT_DISPLAY), NULL, NULL);
    eglChooseConfig(display, wanted, &config, 1, &(EGLint){0});
    EGLSurface surface =
        eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, side, EGL_HEIGHT, side, EGL_NONE});
    EGLContext context =
        eglCreateContext(display, config, shared, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    if (!context || !eglMakeCurrent(display, surface, surface, context))
        exit(1);
    return context;
}

static inline void swap(void) {
    eglSwapBuffers(display, eglGetCurrentSurface(EGL_DRAW));
}

/* Its vertex shader is made first. It fills the rectangle that `box` gives. */
static inline GLuint use_program(const char *fragment) {
    static const GLfloat corners[] = {0, 0, 1, 0, 0, 1, 1, 1};
    const char *sources[2][2] = {
        {"attribute vec2 corner; uniform vec4 box; varying vec2 place;",
         "void main() { place = corner; gl_Position = vec4(mix(box.xy, box.zw, corner), 0, 1); }"},
        {"precision highp float; varying vec2 place;", fragment}};
    GLuint program = glCreateProgram();
    for (size_t i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 2, sources[i], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
        glDeleteShader(shader);
    }
    glBindAttribLocation(program, 0, "corner");
    glLinkProgram(program); /* links */
    glUseProgram(program);
    glUniform4f(glGetUniformLocation(program, "box"), -1, -1, 1, 1);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);
    return program;
}

#define PLAIN "uniform vec4 colour; void main() { gl_FragColor = colour; }"
#define TEXTURED "uniform sampler2D image; void main() { gl_FragColor = texture2D(image, place); }"
#define FILL() glDrawArrays(GL_TRIANGLE_STRIP, 0, 4)

static inline GLuint new_texture(GLenum format, int side, const void *pixels) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, (GLint)format, side, side, 0, format, GL_UNSIGNED_BYTE, pixels);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

static inline void show_pixel(int x, int y) {
    GLubyte pixel[4] = {0};
    glReadPixels(x, y, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    printf("pixel %d %d %d\n", pixel[0], pixel[1], pixel[2]);
}
