/* What happens before and after each call. */
#include "agent/gles/gles.h"
#include "agent/gles/pixels.h"

static __thread bool is_in_call __attribute__((tls_model("initial-exec")));

bool is_within_gl_call(void) {
    return is_in_call;
}

/* A software renderer also starts on its work when the target changes. */
static bool hands_work_over(const struct gl_call *call) {
    enum gl_id id = call->function->core_id;
    enum gl_role role = call->function->role;
    return role == ROLE_SWAP || role == ROLE_STALL || (role == ROLE_READ && !call->context->pack_buffer) ||
           id == ID_glFlush || id == ID_eglMakeCurrent ||
           (id == ID_glBindFramebuffer && call->context->flags & GL_IS_SOFTWARE);
}

static void prepare(struct gl_call *call) {
    KEEP_ERRNO;
    struct gl_context *context = call->context;
    if (call->function->role == ROLE_SWAP && pointer_in(call->words[1]) == context->draw_surface)
        context_measure_surface(context);
    if (is_capturing())
        capture_before(call);
    if (context->is_lost)
        return;
    if (gives_gpu_work(call)) {
        edits_before_draw(call);
        if (call->number)
            capture_start_timing(call);
        else
            gpu_time_before_work(context);
    } else if (context->timer.is_open && hands_work_over(call)) {
        gpu_time_before_flush(context);
    }
}

bool gl_before(struct gl_call *call, enum gl_id id, const uint64_t *words, void *top) {
    *call = (struct gl_call){&gl_functions[id], words,       real_function(gl_bank, id),         0,
                             (uintptr_t)top,    !is_in_call, is_in_call ? NULL : current_context};
    gl_bank = 0;
    is_in_call = true;
    if (call->context) {
        prepare(call);
        call->start_ns = call->function->role >= ROLE_UPLOAD ? now_ns() : 0;
    }
    return call->real;
}

static void note_deleted_buffers(struct gl_context *context, const struct gl_call *call) {
    if (!context->pack_buffer && !context->unpack_buffer)
        return;
    const GLuint *names = pointer_in(call->words[1]);
    for (int64_t i = 0; names && i < (int64_t)call->words[0]; i++) {
        context->pack_buffer = names[i] == context->pack_buffer ? 0 : context->pack_buffer;
        context->unpack_buffer = names[i] == context->unpack_buffer ? 0 : context->unpack_buffer;
    }
}

static void note_pixel_store(struct gl_context *context, uint64_t name, uint64_t value) {
    static const GLenum window[] = {GL_UNPACK_ROW_LENGTH, GL_UNPACK_SKIP_ROWS, GL_UNPACK_SKIP_PIXELS,
                                    GL_UNPACK_SKIP_IMAGES, GL_UNPACK_IMAGE_HEIGHT};
    for (size_t i = 0; i < COUNT_OF(window); i++)
        if (name == window[i])
            context->unpack_window = (context->unpack_window & ~(1U << i)) | (value ? 1U << i : 0);
}

static void follow_objects(struct gl_call *call) {
    struct gl_context *context = call->context;
    const uint64_t *words = call->words;
    switch (call->function->core_id) {
    case ID_glGetError:
        call->result = give_error(context, (GLenum)call->result);
        break;
    case ID_glGetGraphicsResetStatus:
        if (call->result)
            context_lose(context);
        break;
    case ID_glBindBuffer:
        context->pack_buffer = words[0] == GL_PIXEL_PACK_BUFFER ? (GLuint)words[1] : context->pack_buffer;
        context->unpack_buffer =
            words[0] == GL_PIXEL_UNPACK_BUFFER ? (GLuint)words[1] : context->unpack_buffer;
        break;
    case ID_glDeleteBuffers:
        note_deleted_buffers(context, call);
        break;
    case ID_glTexImage2D:
    case ID_glCompressedTexImage2D:
    case ID_glCopyTexImage2D:
    case ID_glTexStorage2D:
        note_texture_size(call);
        break;
    case ID_glPixelStorei:
        note_pixel_store(context, words[0], words[1]);
        break;
    case ID_glBindAttribLocation:
        programs_on_binding(context, (GLuint)words[0], (GLuint)words[1], pointer_in(words[2]));
        break;
    case ID_glCreateShader:
        programs_on_new_shader(context, (GLuint)call->result);
        break;
    case ID_glLinkProgram:
    case ID_glProgramBinary:
        programs_on_link(context, (GLuint)words[0], call->function->core_id == ID_glLinkProgram);
        break;
    case ID_glDeleteProgram:
        programs_on_delete(context, (GLuint)words[0]);
        break;
    default:
        break;
    }
}

static void account_for(struct gl_call *call) {
    enum gl_role role = call->function->role;
    call->end_ns = role >= ROLE_UPLOAD ? now_ns() : 0;
    if (call->number && gives_gpu_work(call))
        capture_stop_timing(call);
    if (call->replaced_program)
        edits_after_draw(call);
    if (role == ROLE_STATE || role == ROLE_UNIFORM)
        frame_add(COUNT_STATE_CHANGES, 1);
    if (role == ROLE_UNIFORM)
        edits_on_uniform();
    if (role == ROLE_DRAW)
        frame_add_draw(call);
    follow_objects(call);
    if (call->number)
        capture_after(call);
    if (role < ROLE_UPLOAD)
        return;
    report_timed_call(call);
    if (role == ROLE_SWAP && call->result)
        frames_on_swap(call);
    else
        frames_tend(call->end_ns);
    if (hands_work_over(call) && !call->context->timer.is_open)
        gpu_time_collect(call->context);
}

void gl_after(struct gl_call *call) {
    if (!call->is_outermost)
        return;
    KEEP_ERRNO;
    if (call->context)
        account_for(call);
    if (call->function->core_id == ID_eglGetProcAddress)
        call->result = (uintptr_t)entry_for(pointer_in(call->words[0]), pointer_in(call->result));
    else if (*call->function->name == 'e')
        contexts_after_egl_call(call);
    is_in_call = false;
}
