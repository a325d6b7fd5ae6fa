/* Shows a picture through a Sobel filter, in a window if there is a display. `sobel [SECONDS]`
 *
 *     cc -O2 -g sobel.c -o sobel -lEGL -lGLESv2 -lX11
 *     whyslow view --gl -- ./sobel
 *
 * Under Shaders, change `across` to vec2(0.0, 1.0): the vertical edges give way to the horizontal ones. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <X11/Xlib.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SIDE = 256, FRAME_NS = 16000000 };

static const char vertex_source[] = "attribute vec2 corner;\n"
                                    "varying vec2 place;\n"
                                    "void main() {\n"
                                    "    place = corner * 0.5 + 0.5;\n"
                                    "    gl_Position = vec4(corner, 0.0, 1.0);\n"
                                    "}\n";

static const char fragment_source[] =
    "precision mediump float;\n"
    "uniform sampler2D picture;\n"
    "uniform float pixel;\n"
    "uniform vec3 ink;\n"
    "varying vec2 place;\n"
    "const vec2 across = vec2(1.0, 0.0);\n"
    "\n"
    "float slope(vec2 at) {\n"
    "    return texture2D(picture, at + pixel * across).r - texture2D(picture, at - pixel * across).r;\n"
    "}\n"
    "\n"
    "void main() {\n"
    "    vec2 along = pixel * across.yx;\n"
    "    float edge = slope(place - along) + 2.0 * slope(place) + slope(place + along);\n"
    "    gl_FragColor = vec4(ink * abs(edge) / 4.0, 1.0);\n"
    "}\n";

static void require(int holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "sobel: cannot %s (EGL error %#x)\n", what, (unsigned)eglGetError());
    exit(1);
}

static EGLSurface open_window(Display *screen, EGLDisplay display, EGLConfig config) {
    Window window = XCreateSimpleWindow(screen, DefaultRootWindow(screen), 0, 0, SIDE, SIDE, 0, 0, 0);
    XStoreName(screen, window, "sobel");
    XMapWindow(screen, window);
    return eglCreateWindowSurface(display, config, window, NULL);
}

static void start_gl(void) {
    Display *screen = XOpenDisplay(NULL);
    EGLDisplay display =
        eglGetPlatformDisplay(screen ? EGL_PLATFORM_X11_KHR : EGL_PLATFORM_SURFACELESS_MESA, screen, NULL);
    const EGLint wanted[] = {EGL_SURFACE_TYPE,
                             screen ? EGL_WINDOW_BIT : EGL_PBUFFER_BIT,
                             EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_ES2_BIT,
                             EGL_RED_SIZE,
                             8,
                             EGL_NONE};
    EGLConfig config = NULL;
    EGLint count = 0;
    require(eglInitialize(display, NULL, NULL) && eglChooseConfig(display, wanted, &config, 1, &count) &&
                count,
            "start EGL");
    EGLSurface surface =
        screen ? open_window(screen, display, config)
               : eglCreatePbufferSurface(display, config,
                                         (EGLint[]){EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT,
                                          (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    require(surface && context && eglMakeCurrent(display, surface, surface, context), "make a context");
}

static void add_shader(GLuint program, GLenum type, const char *source) {
    GLuint shader = glCreateShader(type);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
    glDeleteShader(shader);
}

static void use_filter(void) {
    static const GLfloat corners[] = {-1, -1, 1, -1, -1, 1, 1, 1};
    GLuint program = glCreateProgram();
    GLint is_linked = 0;
    add_shader(program, GL_VERTEX_SHADER, vertex_source);
    add_shader(program, GL_FRAGMENT_SHADER, fragment_source);
    glBindAttribLocation(program, 0, "corner");
    glLinkProgram(program);
    glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
    require(is_linked, "build the filter");
    glUseProgram(program);
    glUniform1f(glGetUniformLocation(program, "pixel"), 1.0F / SIDE);
    glUniform3f(glGetUniformLocation(program, "ink"), 1, 0.8F, 0.2F);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);
}

/* A white square with a round hole. */
static void load_picture(void) {
    static GLubyte grey[SIDE][SIDE];
    for (int y = -SIDE / 4; y < SIDE / 4; y++)
        for (int x = -SIDE / 4; x < SIDE / 4; x++)
            grey[SIDE / 2 + y][SIDE / 2 + x] = x * x + y * y > SIDE * SIDE / 64 ? 255 : 0;
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_LUMINANCE, SIDE, SIDE, 0, GL_LUMINANCE, GL_UNSIGNED_BYTE, grey);
    glGenerateMipmap(GL_TEXTURE_2D);
}

int main(int count, char **words) {
    start_gl();
    use_filter();
    load_picture();
    for (time_t end = time(NULL) + (count > 1 ? strtol(words[1], NULL, 10) : 600); time(NULL) < end;) {
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
        eglSwapBuffers(eglGetCurrentDisplay(), eglGetCurrentSurface(EGL_DRAW));
        nanosleep(&(struct timespec){.tv_nsec = FRAME_NS}, NULL); /* as if for a camera's next picture */
    }
    return 0;
}
