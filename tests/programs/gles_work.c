/* GL ES work whose counts, pictures and bottlenecks are known. */
#include "gles.h"

#include <pthread.h>
#include <unistd.h>

#define COSTLY                                                                                               \
    "void main() { float v = place.x; for (int i = 0; i < 200; i++) v = sin(v + place.y); gl_FragColor = "   \
    "vec4(v); }"

/* Each frame has 3 draws of 2, 2 and 10 triangles, 3 state changes, 1,024 bytes up and 4 down. */
SCENE(counted) {
    static GLubyte pixels[16 * 16 * 4];
    enter_new_context(NULL, SIDE);
    GLint colour = glGetUniformLocation(use_program(PLAIN), "colour");
    new_texture(GL_RGBA, 16, NULL);
    for (int frame = 0; frame < 20; frame++) {
        glClear(GL_COLOR_BUFFER_BIT);
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 16, 16, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
        glUniform4f(colour, 1, 0, 0, 1);
        FILL();
        glEnable(GL_BLEND);
        glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_BYTE, (GLubyte[]){0, 1, 2, 1, 2, 3});
        glDisable(GL_BLEND);
        glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, 5);
        show_pixel(1, 1);
        swap();
    }
}

/* A red quarter goes into a texture, which fills the left half. Then grey, from a texture with levels, fills
 * the top right. */
SCENE(layered) {
    static GLubyte grey[8 * 8];
    enter_new_context(NULL, SIDE);
    GLuint plain = use_program(PLAIN), textured = use_program(TEXTURED), framebuffer;
    memset(grey, 100, sizeof grey);
    GLuint levels = new_texture(GL_LUMINANCE, 8, grey);
    glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST_MIPMAP_NEAREST);
    GLuint between = new_texture(GL_RGBA, 64, NULL);
    glGenFramebuffers(1, &framebuffer);
    glClearColor(0, 0, 1, 1);
    for (int frame = 0; frame < 4; frame++) {
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, between, 0);
        glViewport(0, 0, 64, 64);
        glClear(GL_COLOR_BUFFER_BIT);
        glUseProgram(plain);
        glUniform4f(glGetUniformLocation(plain, "box"), -1, -1, 0, 0);
        glUniform4f(glGetUniformLocation(plain, "colour"), 1, 0, 0, 1);
        FILL(); /* draws off screen */
        glBindFramebuffer(GL_FRAMEBUFFER, 0);
        glViewport(0, 0, SIDE, SIDE);
        glClear(GL_COLOR_BUFFER_BIT);
        glUseProgram(textured);
        glBindTexture(GL_TEXTURE_2D, between);
        glUniform4f(glGetUniformLocation(textured, "box"), -1, -1, 0, 1);
        FILL();
        glEnable(0x1234);
        SHOW(glGetError());
        glBindTexture(GL_TEXTURE_2D, levels);
        glUniform4f(glGetUniformLocation(textured, "box"), 0, 0, 1, 1);
        FILL();
        show_pixel(5, 5);
        show_pixel(100, 100);
        swap();
    }
}

SCENE(stalls) {
    enter_new_context(NULL, 2 * SIDE);
    use_program(COSTLY);
    for (int frame = 0; frame < 24; frame++) {
        double start = seconds_by(CLOCK_MONOTONIC);
        FILL();
        glFinish(); /* finishes */
        if (frame > 1)
            tell_truth("frames", seconds_by(CLOCK_MONOTONIC) - start);
        swap();
    }
}

/* Frames are brief and cheap but for what the argument names. */
SCENE(is_held_by) {
    enter_new_context(NULL, SIDE);
    use_program(PLAIN);
    for (int frame = 0; frame < 30; frame++) {
        if (!strcmp(arguments[0], "cpu"))
            WORK(0.012);
        else
            usleep(12000);
        FILL();
        swap();
    }
}

SCENE(wastes) {
    enum { LARGE = 1024 };
    static GLubyte same[LARGE * LARGE * 4], fresh[sizeof same];
    enter_new_context(NULL, SIDE);
    use_program(TEXTURED);
    new_texture(GL_RGBA, LARGE, NULL);
    for (int frame = 0; frame < 200; frame++) {
        fresh[sizeof fresh / 2] = (GLubyte)(frame / 4); /* as from a slower camera */
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, LARGE, LARGE, GL_RGBA, GL_UNSIGNED_BYTE, same);  /* same */
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, LARGE, LARGE, GL_RGBA, GL_UNSIGNED_BYTE, fresh); /* fresh */
        if (frame == 150)
            use_program(PLAIN);
        FILL();
        swap();
    }
}

static void *draw_beside(void *shared) {
    enter_new_context(shared, SIDE);
    use_program(PLAIN);
    for (int i = 0; i < 500; i++) {
        FILL();
        glFlush();
    }
    eglReleaseThread();
    return NULL;
}

SCENE(threads) {
    pthread_t others[2];
    EGLContext context = enter_new_context(NULL, SIDE);
    use_program(PLAIN);
    for (size_t i = 0; i < 2; i++)
        pthread_create(&others[i], NULL, draw_beside, i ? context : NULL);
    for (int frame = 0; frame < 50; frame++) {
        FILL();
        swap();
    }
    for (size_t i = 0; i < 2; i++)
        pthread_join(others[i], NULL);
}

SCENE(chatters) {
    enter_new_context(NULL, SIDE);
    for (int frame = 0; frame < 2; frame++) {
        for (int i = 0; i < 200010; i++)
            glDisable(GL_BLEND);
        swap();
    }
}

int main(int count, char **words) {
    static const struct scene scenes[] = {
        {"counted", counted}, {"layered", layered}, {"stalls", stalls},     {"is_held_by", is_held_by},
        {"wastes", wastes},   {"threads", threads}, {"chatters", chatters}, {NULL}};
    return play_scene(scenes, count, words);
}
