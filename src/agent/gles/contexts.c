/* The program's contexts, and keeping our errors apart from its own. */
#include "agent/gles/gles.h"

#include <stdlib.h>

enum { MOST_ERRORS = 8 }; /* a lost context may never stop giving them */

__thread struct gl_context *current_context;

/* An entry outlasts its context, which may still be current. The next at that address takes it over. */
static struct gl_context *start_context(EGLContext handle, EGLConfig config, EGLContext shared) {
    static uint32_t latest_number;
    LOCKED;
    const struct gl_context *sharer = shared ? table_find(ENTRY_CONTEXT, (uintptr_t)shared) : NULL;
    struct gl_context *context = table_find(ENTRY_CONTEXT, (uintptr_t)handle);
    if (!context && (context = malloc(sizeof *context)))
        table_add(&context->entry, ENTRY_CONTEXT, (uintptr_t)handle);
    if (!context)
        return NULL;
    latest_number++;
    *context = (struct gl_context){context->entry, .handle = handle, config, .number = latest_number,
                                   sharer ? sharer->group : latest_number};
    return context;
}

static bool has_word(const char *list, const char *word) {
    for (const char *at = list; at && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (!at[strlen(word)] || at[strlen(word)] == ' '))
            return true;
    return false;
}

static void get_to_know(struct gl_context *context) {
    static const char lead[] = "OpenGL ES ";
    const char *version = (const char *)own.glGetString(GL_VERSION),
               *renderer = (const char *)own.glGetString(GL_RENDERER);
    if (!version || !renderer || strncmp(version, lead, strlen(lead)) != 0 ||
        strlen(version) < strlen(lead) + 3) {
        context->version = -1;
        note_trouble(GL_SAW_OTHER_API);
        return;
    }
    const char *digits = version + strlen(lead), *extensions = (const char *)own.glGetString(GL_EXTENSIONS);
    context->version = 10 * (digits[0] - '0') + digits[2] - '0';
    context->has_debug_output = context->version >= 32 || has_word(extensions, "GL_KHR_debug");
    context->lacks_errors |=
        context->version >= 32 && integer_of(GL_CONTEXT_FLAGS) & GL_CONTEXT_FLAG_NO_ERROR_BIT_KHR;
    context->flags =
        strstr(renderer, "llvmpipe") || strstr(renderer, "softpipe") || strstr(renderer, "SwiftShader")
            ? GL_IS_SOFTWARE
            : 0;
    if (has_word(extensions, "GL_EXT_disjoint_timer_query") && own.glQueryCounterEXT)
        gpu_time_start(context);
    frames_start();
    spool((struct item){GL_ITEM_CONTEXT, .name = renderer, version, {context->flags}});
}

void context_measure_surface(struct gl_context *context) {
    context->width = context->height = 0;
    if (!context->draw_surface)
        return;
    own.eglQuerySurface(context->display, context->draw_surface, EGL_WIDTH, &context->width);
    own.eglQuerySurface(context->display, context->draw_surface, EGL_HEIGHT, &context->height);
}

static void make_current(EGLDisplay display, EGLSurface draw, EGLSurface read, EGLContext handle) {
    current_context = NULL;
    if (!handle || !desk_open() || !own_functions_load())
        return;
    struct gl_context *context;
    {
        LOCKED;
        context = table_find(ENTRY_CONTEXT, (uintptr_t)handle);
    }
    if (!context && !(context = start_context(handle, NULL, NULL)))
        return;
    context->display = display;
    context->draw_surface = draw;
    context->read_surface = read;
    context_measure_surface(context);
    if (!context->version)
        get_to_know(context);
    current_context = context->version > 0 ? context : NULL;
}

static void on_new_context(const struct gl_call *call) {
    enum { NO_ERROR_ATTRIBUTE = 0x31b3 };
    struct gl_context *context =
        start_context(pointer_in(call->result), pointer_in(call->words[1]), pointer_in(call->words[2]));
    for (const EGLint *pair = pointer_in(call->words[3]); context && pair && *pair != EGL_NONE; pair += 2)
        context->lacks_errors |= pair[0] == NO_ERROR_ATTRIBUTE && pair[1];
}

static void on_terminate(EGLDisplay display) {
    INSPECTING;
    aside_on_terminate(display);
}

void contexts_after_egl_call(const struct gl_call *call) {
    enum gl_id id = call->function->core_id;
    const uint64_t *words = call->words;
    if (id == ID_eglCreateContext && call->result)
        on_new_context(call);
    else if (id == ID_eglTerminate)
        on_terminate(pointer_in(words[0]));
    else if (id == ID_eglMakeCurrent && call->result)
        make_current(pointer_in(words[0]), pointer_in(words[1]), pointer_in(words[2]), pointer_in(words[3]));
    else if (id == ID_eglReleaseThread)
        current_context = NULL;
    else if (id == ID_eglSwapInterval && call->result)
        frames_on_swap_interval(words[1]);
    else if (id == ID_eglGetError && call->result == EGL_CONTEXT_LOST && current_context)
        context_lose(current_context);
}

void context_lose(struct gl_context *context) {
    context->is_lost = true;
    note_trouble(GL_LOST_CONTEXT);
}

/* Most drivers keep one error, and drop those that come before it has been read. So do we, then. */
GLenum save_errors(struct gl_context *context) {
    GLenum first = GL_NO_ERROR, error;
    bool keeps = !context->saved_count;
    for (size_t i = 0; i < MOST_ERRORS && !context->is_lost && (error = own.glGetError()); i++) {
        first = first ? first : error;
        if (error == GL_CONTEXT_LOST)
            context_lose(context);
        if ((keeps || context->is_lost) && context->saved_count < COUNT_OF(context->saved_errors))
            context->saved_errors[context->saved_count++] = error;
    }
    return first;
}

GLenum give_error(struct gl_context *context, GLenum fresh) {
    if (fresh == GL_CONTEXT_LOST)
        context_lose(context);
    if (!context->saved_count || fresh == GL_CONTEXT_LOST)
        return fresh;
    GLenum first = context->saved_errors[0];
    memmove(context->saved_errors, context->saved_errors + 1, --context->saved_count * sizeof first);
    return first;
}

bool own_calls_begin(struct gl_context *context) {
    save_errors(context);
    bool has_debug_output = context->has_debug_output && own.glIsEnabled(GL_DEBUG_OUTPUT);
    if (has_debug_output)
        own.glDisable(GL_DEBUG_OUTPUT);
    return has_debug_output;
}

bool own_calls_succeeded(void) {
    size_t count = 0;
    for (GLenum error; count < MOST_ERRORS && (error = own.glGetError()); count++) {
        if (error == GL_CONTEXT_LOST && current_context && !current_context->is_lost) {
            context_lose(current_context);
            current_context->saved_errors[0] = error;
            current_context->saved_count = 1;
        }
    }
    return !count;
}

void own_calls_end(struct gl_context *context, bool had_debug_output) {
    if (had_debug_output)
        own.glEnable(GL_DEBUG_OUTPUT);
    if (!context->is_lost)
        own_calls_succeeded();
}
