/* Stands between a program and its driver, which it reaches by RTLD_NEXT. As DRIVER says, it has a display of
 * 60 Hz, or loses its context at the second swap. */
#include "gles.h"

#include <dlfcn.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int swaps;

static int is(const char *quirk) {
    const char *wanted = getenv("DRIVER");
    return wanted && !strcmp(wanted, quirk);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EGLBoolean eglSwapBuffers(EGLDisplay shown_on, EGLSurface surface) {
    const int64_t second = 1000000000, period = second / 60;
    EGLBoolean result = NEXT(eglSwapBuffers)(display = shown_on, surface);
    int64_t next = ((int64_t)(seconds_by(CLOCK_MONOTONIC) * 1e9) / period + 1) * period;
    if (is("vsync"))
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){next / second, next % second},
                        NULL);
    swaps++;
    return result;
}

GLenum glGetError(void) {
    return is("lost") && swaps > 1 ? GL_CONTEXT_LOST : NEXT(glGetError)();
}
