/* Captures a frame: every call, and for each draw its inputs, its time, and its target before and after. */
#include "agent/gles/inspection.h"

#include <stdlib.h>

#define SUBMISSION_SLACK (300 * MICROSECOND)

static struct {
    uint32_t id; /* 0 unless one is under way */
    uint32_t calls, flags;
    uint64_t bytes;
    uint64_t told_sources[256]; /* hashes */
} frame;

/* Of the calling thread's draw. */
static __thread struct {
    uint32_t image_before;
    uint64_t start_ns, device_ns;
    bool is_by_host;
    GLenum error;
} draw;

bool is_capturing(void) {
    return __atomic_load_n(&frame.id, __ATOMIC_RELAXED);
}

void capture_item(const struct gl_call *call, struct item item) {
    item.capture = frame.id;
    item.call = call ? call->number : 0;
    frame.bytes += frame.id ? spool(item) : 0;
}

bool has_room_for_details(void) {
    frame.flags |= frame.bytes < LARGEST_CAPTURED_FRAME ? 0 : GL_CAPTURE_LACKS_DETAILS;
    return frame.id && frame.bytes < LARGEST_CAPTURED_FRAME;
}

static bool is_wanted(uint64_t number) {
    for (size_t i = 0; i < MOST_WANTED_FRAMES && desk->wanted_frames[i]; i++)
        if (desk->wanted_frames[i] == number)
            return true;
    uint32_t asked = __atomic_load_n(&desk->frames_asked, __ATOMIC_RELAXED);
    return asked != __atomic_load_n(&desk->frames_taken, __ATOMIC_RELAXED) &&
           __atomic_exchange_n(&desk->frames_taken, asked, __ATOMIC_RELAXED) != asked;
}

void capture_on_frame(uint64_t number) {
    bool wants_next = is_wanted(number);
    if (!wants_next && !is_capturing())
        return;
    INSPECTING;
    capture_item(NULL, (struct item){GL_ITEM_FRAME_END, .values = {frame.flags}});
    forget_images();
    aside_end();
    memset(&frame, 0, sizeof frame);
    if (wants_next)
        __atomic_store_n(&frame.id, __atomic_add_fetch(&desk->capture_count, 1, __ATOMIC_RELAXED),
                         __ATOMIC_RELAXED);
    capture_item(NULL, (struct item){GL_ITEM_FRAME, .values = {number}});
}

/* One of GL's, and not of EGL's. */
static bool may_raise_error(const struct gl_call *call) {
    return *call->function->name == 'g' && call->function->core_id != ID_glGetError;
}

static uint32_t capture_target(const struct gl_call *call, struct text *name, const char **problem,
                               uint64_t *changed) {
    struct picture picture = read_draw_target(call->context, name);
    *problem = picture.problem;
    return store_target(call, hash_of(call->context->number, name->letters, name->length), picture, changed);
}

void capture_before(struct gl_call *call) {
    struct gl_context *context = call->context;
    INSPECTING;
    frame.flags |= frame.calls < MOST_CAPTURED_CALLS ? 0 : GL_CAPTURE_LACKS_CALLS;
    if (!frame.id || frame.calls == MOST_CAPTURED_CALLS)
        return;
    call->number = ++frame.calls;
    draw.image_before = draw.error = 0;
    draw.start_ns = draw.device_ns = 0;
    /* An error from before the frame is not this call's. */
    if (may_raise_error(call))
        save_errors(context);
    if (!gives_gpu_work(call) || is_dispatch(call) || context->is_lost || !has_room_for_details())
        return;
    bool had_debug_output = own_calls_begin(context);
    draw.image_before = capture_target(call, &(struct text){0}, &(const char *){NULL}, &(uint64_t){0});
    own_calls_end(context, had_debug_output);
}

static void stamp(struct gl_context *context, size_t which) {
    if (!(context->flags & GL_HAS_TIMER))
        return;
    own.glQueryCounterEXT(context->timer.queries[2 * (size_t)TIMED_SPANS + which], GL_TIMESTAMP_EXT);
    own.glFlush();
}

/* The draw runs alone, so the host's clock can check the driver's. */
void capture_start_timing(struct gl_call *call) {
    own.glFinish();
    draw.start_ns = now_ns();
    stamp(call->context, 0);
}

void capture_stop_timing(struct gl_call *call) {
    struct gl_context *context = call->context;
    uint64_t returned_ns = now_ns();
    draw.error = save_errors(context);
    if (context->is_lost || !draw.start_ns)
        return;
    own.glFlush();
    stamp(context, 1);
    own.glFinish();
    uint64_t end_ns = now_ns(), host_ns = end_ns - draw.start_ns;
    GLuint64 stamps[2] = {0};
    for (size_t i = 0; context->flags & GL_HAS_TIMER && i < COUNT_OF(stamps); i++)
        own.glGetQueryObjectui64vEXT(context->timer.queries[2 * (size_t)TIMED_SPANS + i], GL_QUERY_RESULT_EXT,
                                     &stamps[i]);
    uint64_t timer_ns = elapsed_ns(stamps[0], stamps[1]);
    draw.is_by_host = !timer_ns || timer_ns > host_ns + host_ns / 20 ||
                      2 * timer_ns + SUBMISSION_SLACK < end_ns - returned_ns;
    draw.device_ns = draw.is_by_host ? host_ns : timer_ns;
}

/* A source is given once in a frame, as far as there is room to remember that. */
static void capture_shaders(const struct gl_call *call, const struct linked_program *program) {
    for (size_t i = 0; program && i < program->shader_count; i++) {
        const struct linked_shader *shader = &program->shaders[i];
        const char *edited = call->replaced_program ? edited_source(program, i) : NULL,
                   *source = edited ? edited : shader->source;
        uint64_t hash = source ? hash_of(shader->number, source, strlen(source)) : 0,
                 *told = &frame.told_sources[shader->number % COUNT_OF(frame.told_sources)];
        capture_item(call, (struct item){GL_ITEM_STAGE,
                                         .name = stage_name(shader->type),
                                         *told == hash ? NULL : source,
                                         {shader->number, edited != NULL}});
        *told = hash;
    }
}

static void capture_details(const struct gl_call *call, GLuint program) {
    if (!is_dispatch(call)) {
        struct text name = {0};
        const char *problem = NULL;
        uint64_t changed = 0, image = capture_target(call, &name, &problem, &changed);
        capture_item(call,
                     (struct item){
                         GL_ITEM_TARGET, .name = name.letters, problem, {draw.image_before, image, changed}});
        inspect_state(call);
    }
    if (!program)
        return;
    capture_shaders(call, linked_program(call->context, program));
    if (!call->context->lacks_errors)
        inspect_inputs(call, program);
}

static void capture_draw(const struct gl_call *call) {
    struct gl_context *context = call->context;
    uint32_t site;
    {
        LOCKED;
        site = site_of_call(call);
    }
    bool had_debug_output = !context->is_lost && own_calls_begin(context);
    GLuint program = uses_program(call) && !context->is_lost ? (GLuint)integer_of(GL_CURRENT_PROGRAM) : 0;
    capture_item(call, (struct item){GL_ITEM_DRAW, .values = {site, program, draw.device_ns, draw.is_by_host,
                                                              call->function->role == ROLE_DRAW
                                                                  ? (uint64_t)(primitives_of(call) + 1)
                                                                  : 0}});
    if (!context->is_lost && has_room_for_details())
        capture_details(call, program);
    own_calls_end(context, had_debug_output);
}

/* After an EGL call the context may be current no longer. */
void capture_after(struct gl_call *call) {
    GLenum error = draw.error ? draw.error : may_raise_error(call) ? save_errors(call->context) : GL_NO_ERROR;
    struct text arguments = {0}, error_name = {0};
    describe_arguments(call, &arguments);
    if (error)
        text_add_constant(&error_name, 0, error);
    INSPECTING;
    if (call->number > frame.calls) /* another thread has ended the frame */
        return;
    capture_item(call, (struct item){GL_ITEM_CALL,
                                     .name = call->function->name,
                                     arguments.letters,
                                     {call->context->number},
                                     error_name.letters,
                                     error_name.length});
    if (gives_gpu_work(call))
        capture_draw(call);
}
