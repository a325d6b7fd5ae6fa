/* Reaches GL only by looking it up, and closes it between two rounds. */
#include "gles.h"

#include <dlfcn.h>

#define FROM(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void draw_a_frame(void) {
    void *egl = dlopen("libEGL.so.1", RTLD_NOW), *gles = dlopen("libGLESv2.so.2", RTLD_NOW);
    EGLConfig config = NULL;
    FROM(egl, eglInitialize)(display = FROM(egl, eglGetDisplay)(EGL_DEFAULT_DISPLAY), NULL, NULL);
    FROM(egl, eglChooseConfig)
    (display, (EGLint[]){EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE}, &config, 1, &(EGLint){0});
    EGLSurface surface = FROM(egl, eglCreatePbufferSurface)(
        display, config, (EGLint[]){EGL_WIDTH, 8, EGL_HEIGHT, 8, EGL_NONE});
    EGLContext context = FROM(egl, eglCreateContext)(display, config, NULL,
                                                     (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    SHOW(FROM(egl, eglMakeCurrent)(display, surface, surface, context));
    FROM(gles, glDrawArrays)(GL_POINTS, 0, 1);
    ((PFNGLDRAWARRAYSPROC)FROM(egl, eglGetProcAddress)("glDrawArrays"))(GL_POINTS, 0, 10);
    SHOW(!dlsym(egl, "glDrawArrays"));
    SHOW(!dlerror());
    FROM(egl, eglSwapBuffers)(display, surface);
    FROM(egl, eglMakeCurrent)(display, NULL, NULL, NULL);
    FROM(egl, eglTerminate)(display);
    dlclose(gles);
    dlclose(egl);
}

int main(void) {
    SHOW(!dlsym(RTLD_DEFAULT, "glDrawArrays"));
    SHOW(!dlsym(RTLD_NEXT, "glDrawArrays"));
    SHOW(dlsym(RTLD_NEXT, "puts") == (void *)puts);
    draw_a_frame();
    draw_a_frame();
    return 0;
}
