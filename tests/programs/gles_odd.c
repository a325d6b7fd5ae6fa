/* What a GL ES program can see of a profiler, and what cannot be read. */
#include "gles.h"

static void GL_APIENTRY on_message(GLenum source, GLenum type, GLuint id, GLenum severity, GLsizei length,
                                   const GLchar *text, const void *unused) {
    (void)source, (void)id, (void)severity, (void)length, (void)unused;
    if (type == GL_DEBUG_TYPE_ERROR)
        printf("told: %s\n", text);
}

static void show_state(void) {
    static const GLenum names[] = {GL_CURRENT_PROGRAM,
                                   GL_READ_FRAMEBUFFER_BINDING,
                                   GL_DRAW_FRAMEBUFFER_BINDING,
                                   GL_RENDERBUFFER_BINDING,
                                   GL_READ_BUFFER,
                                   GL_ACTIVE_TEXTURE,
                                   GL_TEXTURE_BINDING_2D,
                                   GL_ARRAY_BUFFER_BINDING,
                                   GL_COPY_READ_BUFFER_BINDING,
                                   GL_PIXEL_PACK_BUFFER_BINDING,
                                   GL_PACK_ALIGNMENT,
                                   GL_PACK_ROW_LENGTH,
                                   GL_PACK_SKIP_ROWS,
                                   GL_SCISSOR_TEST,
                                   GL_DEBUG_OUTPUT,
                                   GL_VIEWPORT};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        GLint values[4] = {0};
        glGetIntegerv(names[i], values);
        printf("%#x: %d %d\n", names[i], values[0], values[2]);
    }
}

static GLuint bind_new_target(GLenum format, GLsizei samples, GLsizei width) {
    GLuint framebuffer, storage;
    glGenFramebuffers(1, &framebuffer);
    glGenRenderbuffers(1, &storage);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, storage);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, format, width, SIDE);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, storage);
    return framebuffer;
}

/* It leaves an error unread and queries open across its draws, and has every setting awry that a read depends
 * on. */
SCENE(looks) {
    enter_new_context(NULL, SIDE);
    glDebugMessageCallback(on_message, NULL);
    glEnable(GL_DEBUG_OUTPUT);
    GLuint program = use_program("uniform sampler2D image; uniform vec4 tints[2]; void main() { gl_FragColor "
                                 "= texture2D(image, place) * tints[0] + tints[1]; }");
    GLuint targets[] = {bind_new_target(GL_RGBA8, 4, SIDE), bind_new_target(GL_RGBA16F, 0, SIDE), 0},
           queries[2], buffer, passed;
    new_texture(GL_LUMINANCE, 1, (GLubyte[]){200});
    glActiveTexture(GL_TEXTURE3);
    glGenQueries(2, queries);
    glGenBuffers(1, &buffer);
    glEnable(GL_SCISSOR_TEST);
    glScissor(0, 0, 40, 40);
    for (int frame = 0; frame < 3; frame++) {
        GLfloat tint[4];
        glUniform4fv(glGetUniformLocation(program, "tints"), 2,
                     (GLfloat[]){1, 0, 0, 1, 0, (float)frame / 5, 0, 0});
        glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
        glPixelStorei(GL_PACK_ROW_LENGTH, 999);
        glPixelStorei(GL_PACK_SKIP_ROWS, 7);
        glPixelStorei(GL_PACK_ALIGNMENT, 8);
        glBeginQuery(GL_PRIMITIVES_GENERATED, queries[0]);
        glBeginQuery(GL_TIME_ELAPSED_EXT, queries[1]);
        glLineWidth(-1);
        for (size_t i = 0; i < 3; i++) {
            glBindFramebuffer(GL_DRAW_FRAMEBUFFER, targets[i]);
            FILL();
            show_state();
        }
        glEnable(0x1234);
        SHOW(glGetError());
        SHOW(glGetError());
        glEndQuery(GL_TIME_ELAPSED_EXT);
        glEndQuery(GL_PRIMITIVES_GENERATED);
        glGetQueryObjectuiv(queries[0], GL_QUERY_RESULT, &passed);
        SHOW(passed);
        glGetUniformfv(program, glGetUniformLocation(program, "tints[1]"), tint);
        SHOW(tint[1] * 100);
        glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
        glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
        glPixelStorei(GL_PACK_SKIP_ROWS, 0);
        show_pixel(5, 5);
        SHOW(glGetError());
        SHOW(eglSwapBuffers(display, EGL_NO_SURFACE));
        SHOW(eglGetError());
        swap();
        SHOW(eglGetError());
    }
}

/* Its vertices and its target are deleted while they are attached, and its program while it is in use. */
SCENE(deletes) {
    GLuint array, buffer, storage = 1;
    enter_new_context(NULL, SIDE);
    glDeleteProgram(use_program("void main() { gl_FragColor = vec4(1); }"));
    GLuint framebuffer = bind_new_target(GL_RGBA8, 0, SIDE);
    glGenVertexArrays(1, &array);
    glGenBuffers(1, &buffer);
    glBindVertexArray(array);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof(GLbyte[8]), (GLbyte[]){0, 0, 1, 0, 0, 1, 1, 1}, GL_STATIC_DRAW);
    glVertexAttribPointer(0, 2, GL_BYTE, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    FILL();
    glBindVertexArray(0);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glDeleteBuffers(1, &buffer);
    glDeleteRenderbuffers(1, &storage);
    glBindVertexArray(array);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    FILL();
    show_pixel(5, 5);
    SHOW(glIsBuffer(buffer) + glIsRenderbuffer(storage) + glGetError());
    swap();
}

SCENE(draws_too_wide) {
    enter_new_context(NULL, SIDE);
    use_program(PLAIN);
    bind_new_target(GL_R8, 0, 8192);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_R8, 8192, 4096);
    FILL();
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    FILL();
    swap();
}

int main(int count, char **words) {
    static const struct scene scenes[] = {
        {"looks", looks}, {"deletes", deletes}, {"draws_too_wide", draws_too_wide}, {NULL}};
    return play_scene(scenes, count, words);
}
