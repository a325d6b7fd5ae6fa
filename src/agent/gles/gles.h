/* The library that watches OpenGL ES. It is preloaded only with a GL option.
 *
 * The dashboard only counts, and asks for time stamps. Capturing a frame and editing a shader make calls of
 * their own in the program's context, between own_calls_begin and own_calls_end, and put back all that they
 * change. */
#pragma once
#include "agent/gles/functions.h"
#include "base/clock.h"
#include "channel/gl_desk.h"

#define GL_GLEXT_PROTOTYPES
#define EGL_NO_X11
#include <EGL/egl.h>
#include <GLES3/gl32.h>
/* It needs the types above. */
#include <GLES2/gl2ext.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t argument(const struct gl_call *call, enum gl_slot slot, uint64_t if_absent) {
    return call->function->slots[slot] ? call->words[call->function->slots[slot] - 1] : if_absent;
}

static inline void *pointer_in(uint64_t word) {
    return (void *)(uintptr_t)word; // NOLINT(performance-no-int-to-ptr)
}

static inline bool is_dispatch(const struct gl_call *call) {
    return call->function->core_id == ID_glDispatchCompute ||
           call->function->core_id == ID_glDispatchComputeIndirect;
}

static inline bool gives_gpu_work(const struct gl_call *call) {
    return call->function->role == ROLE_DRAW || call->function->role == ROLE_PAINT;
}

static inline bool uses_program(const struct gl_call *call) {
    return call->function->role == ROLE_DRAW || is_dispatch(call);
}

/* Needs the lock. */
static inline uint32_t site_of_call(const struct gl_call *call) {
    return call_site_of(
        (struct api_frame){call->function->name, call->top, ((const uintptr_t *)pointer_in(call->top))[-1]});
}

/* entries.c */

// clang-format off
#define EACH_OWN(DO) \
    DO(eglCreateContext) DO(eglDestroyContext) DO(eglMakeCurrent) DO(eglQueryContext) DO(eglQuerySurface) \
    DO(glActiveTexture) DO(glAttachShader) DO(glBindAttribLocation) DO(glBindBuffer) DO(glBindFramebuffer) \
    DO(glBindRenderbuffer) DO(glBindSampler) DO(glBindTexture) DO(glBlitFramebuffer) DO(glBufferData) \
    DO(glCheckFramebufferStatus) DO(glCompileShader) DO(glCopyBufferSubData) DO(glCreateProgram) \
    DO(glCreateShader) DO(glDeleteBuffers) DO(glDeleteFramebuffers) DO(glDeleteProgram) \
    DO(glDeleteRenderbuffers) DO(glDeleteSamplers) DO(glDeleteShader) DO(glDisable) DO(glDrawArrays) \
    DO(glEnable) DO(glFinish) DO(glFlush) DO(glFramebufferRenderbuffer) DO(glFramebufferTexture2D) \
    DO(glFramebufferTextureLayer) DO(glGenBuffers) DO(glGenFramebuffers) DO(glGenQueriesEXT) \
    DO(glGenRenderbuffers) DO(glGenSamplers) DO(glGetActiveAttrib) DO(glGetActiveUniform) \
    DO(glGetActiveUniformBlockName) DO(glGetActiveUniformBlockiv) DO(glGetActiveUniformsiv) \
    DO(glGetAttachedShaders) DO(glGetAttribLocation) DO(glGetBufferParameteriv) DO(glGetError) \
    DO(glGetFloatv) DO(glGetFramebufferAttachmentParameteriv) DO(glGetInteger64i_v) DO(glGetIntegerv) \
    DO(glGetProgramInfoLog) DO(glGetProgramiv) DO(glGetQueryObjectui64vEXT) DO(glGetQueryObjectuivEXT) \
    DO(glGetQueryivEXT) DO(glGetRenderbufferParameteriv) DO(glGetSamplerParameteriv) \
    DO(glGetShaderInfoLog) DO(glGetShaderSource) DO(glGetShaderiv) DO(glGetString) \
    DO(glGetTexLevelParameteriv) DO(glGetTexParameteriv) DO(glGetUniformBlockIndex) \
    DO(glGetUniformLocation) DO(glGetUniformfv) DO(glGetUniformiv) DO(glGetUniformuiv) \
    DO(glGetVertexAttribPointerv) DO(glGetVertexAttribfv) DO(glGetVertexAttribiv) DO(glIsBuffer) \
    DO(glIsEnabled) DO(glIsProgram) DO(glIsRenderbuffer) DO(glIsTexture) DO(glLinkProgram) \
    DO(glMapBufferRange) DO(glPixelStorei) DO(glQueryCounterEXT) DO(glReadBuffer) DO(glReadPixels) \
    DO(glRenderbufferStorage) DO(glSamplerParameteri) DO(glShaderSource) DO(glUniform1fv) DO(glUniform1iv) \
    DO(glUniform1uiv) DO(glUniform2fv) DO(glUniform2iv) DO(glUniform2uiv) DO(glUniform3fv) \
    DO(glUniform3iv) DO(glUniform3uiv) DO(glUniform4fv) DO(glUniform4iv) DO(glUniform4uiv) \
    DO(glUniformBlockBinding) DO(glUniformMatrix2fv) DO(glUniformMatrix2x3fv) DO(glUniformMatrix2x4fv) \
    DO(glUniformMatrix3fv) DO(glUniformMatrix3x2fv) DO(glUniformMatrix3x4fv) DO(glUniformMatrix4fv) \
    DO(glUniformMatrix4x2fv) DO(glUniformMatrix4x3fv) DO(glUnmapBuffer) DO(glUseProgram) DO(glViewport)
// clang-format on
#define DECLARE_OWN(name) __typeof__(name) *name;

/* For our own calls. Those of later versions may be NULL. */
extern struct own_functions { EACH_OWN(DECLARE_OWN) } own;

/* It calls EGL, and so belongs just after a call that has succeeded, which leaves eglGetError as it was. */
bool own_functions_load(void);
void *real_function(unsigned bank, enum gl_id id);
/* What to give a program that has looked `real` up under that name. */
void *entry_for(const char *name, void *real);
bool is_within_gl_call(void);

/* spool.c */

extern struct gl_desk *desk; /* NULL until a context is watched */

struct item {
    enum gl_item_kind kind;
    uint32_t capture, call;
    const char *name, *text;
    uint64_t values[GL_ITEM_VALUES];
    const void *bytes;
    size_t size;
};

bool desk_open(void);
/* Returns how many bytes it took; 0 if there was no room. */
uint64_t spool(struct item item);
void note_trouble(enum gl_trouble trouble);
void raise_to(uint64_t *highest, uint64_t value);

/* text.c */

struct text {
    size_t length;
    char letters[4096];
};

__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
void text_add_number(struct text *text, const char *lead, double value);
void text_add_constant(struct text *text, unsigned group, uint32_t value);
/* The program's pointers may be wrong. False unless all of it could be read. */
bool read_safely(void *to, const void *from, size_t size);
uint64_t hash_of(uint64_t hash, const void *bytes, size_t size);
void describe_arguments(const struct gl_call *call, struct text *text);

/* contexts.c */

enum { TIMED_SPANS = 64 };

struct gpu_timer {
    GLuint queries[2 * TIMED_SPANS + 2]; /* the last two are for a captured draw */
    struct timed_span {
        uint64_t frame, begun_ns, submitted_ns;
    } spans[TIMED_SPANS];
    uint64_t begun, read; /* counts of spans */
    bool is_open;
    uint64_t first_stamp, first_begun_ns, first_seen_ns, latest_stamp, faults;
};

struct gl_context {
    struct entry entry;
    EGLDisplay display;
    EGLContext handle;
    EGLConfig config;
    EGLSurface draw_surface, read_surface;
    uint32_t number, group; /* the latter is the same for those that share objects */
    int version;    /* 32 for 3.2; 0 until it has been current, and -1 if it is not OpenGL ES 2 or later */
    uint32_t flags; /* of enum gl_context_flag */
    bool is_lost, has_debug_output;
    bool lacks_errors;   /* and so a mistaken call of ours could do anything */
    GLint width, height; /* of its surface */
    GLuint pack_buffer, unpack_buffer;
    uint32_t unpack_window; /* a bit for each setting that makes an upload skip bytes */
    GLuint deleted_program; /* the latest that was still in use */
    GLenum saved_errors[8]; /* the program's, which our calls have taken */
    size_t saved_count;
    struct gpu_timer timer;
};

extern __thread struct gl_context *current_context __attribute__((tls_model("initial-exec")));

void contexts_after_egl_call(const struct gl_call *call);
void context_measure_surface(struct gl_context *context);
void context_lose(struct gl_context *context);
/* Returns the first error that the program's calls have raised since the last time. */
GLenum save_errors(struct gl_context *context);
/* For glGetError, which has just given `fresh`. */
GLenum give_error(struct gl_context *context, GLenum fresh);
/* The result is for own_calls_end. */
bool own_calls_begin(struct gl_context *context);
void own_calls_end(struct gl_context *context, bool had_debug_output);
/* Whether our calls since the last time have all succeeded. */
bool own_calls_succeeded(void);

static inline GLint integer_of(GLenum name) {
    GLint value = 0;
    own.glGetIntegerv(name, &value);
    return value;
}

/* A deleted object lives on where it is bound or attached. To bind its name would make a new one. */
static inline bool can_bind(GLboolean (*exists)(GLuint), GLuint name) {
    return !name || exists(name);
}

static inline uint64_t object_key(const struct gl_context *context, GLuint name) {
    return (uint64_t)context->group << 32 | name;
}

/* frames.c */

enum frame_count {
    COUNT_DRAWS,
    COUNT_PRIMITIVES,
    COUNT_STATE_CHANGES,
    COUNT_UPLOADED,
    COUNT_READ_BACK,
    COUNT_STALL_NS,
    COUNT_COMPILES,
    FRAME_COUNTS
};

void frames_start(void);
void frame_add(enum frame_count count, uint64_t amount);
void frame_add_draw(const struct gl_call *call);
/* -1 if the call does not tell. */
int64_t primitives_of(const struct gl_call *call);
/* Of the one under way, from 1. */
uint64_t frame_number(void);
void frames_on_swap(const struct gl_call *call);
void frames_on_swap_interval(bool waits);
/* For a program that goes a long time with no swap. */
void frames_tend(uint64_t time_ns);

/* gpu_time.c */

void gpu_time_start(struct gl_context *context);
void gpu_time_before_work(struct gl_context *context);
/* Before a call that hands the work over. */
void gpu_time_before_flush(struct gl_context *context);
/* Reads what is ready, and never waits. */
void gpu_time_collect(struct gl_context *context);

/* timed_calls.c */

void report_timed_call(const struct gl_call *call);

/* programs.c */

enum { MOST_STAGES = 6 };

struct linked_shader {
    uint32_t number;
    GLenum type;
    char *source;
};

/* A program object as it was last linked. */
struct linked_program {
    struct entry entry;
    struct linked_shader shaders[MOST_STAGES];
    size_t shader_count;
    struct stand_in *stand_in; /* see edits.c */
    uint32_t edits_seen;
    bool is_deleted;
};

/* What the program has asked for, which may be of an attribute that it does not use. */
struct attribute_binding {
    struct entry entry;
    GLuint location;
    char name[];
};

/* It is for our own work on programs and captured frames, and is never held through a call of the program's.
 */
int inspection_lock(void);
void inspection_unlock(const int *unused);
#define INSPECTING                                                                                           \
    __attribute__((cleanup(inspection_unlock), unused)) const int inspecting_ = inspection_lock()

void programs_on_new_shader(const struct gl_context *context, GLuint shader);
void programs_on_link(struct gl_context *context, GLuint name, bool is_from_source);
void programs_on_delete(struct gl_context *context, GLuint name);
void programs_on_binding(const struct gl_context *context, GLuint program, GLuint location, const char *name);
/* Repeats them for another program. */
void copy_bindings(const struct gl_context *context, GLuint from, GLuint to);
struct linked_program *linked_program(const struct gl_context *context, GLuint name);
const char *stage_name(GLenum type);

/* variables.c */

struct variable_type {
    GLenum type;
    const char *name;
    GLenum element; /* GL_FLOAT, GL_INT or GL_UNSIGNED_INT */
    uint8_t rows, columns;
    GLenum target, binding; /* of a sampler */
};

struct variable {
    char name[256]; /* without an array's [0] */
    GLint size;
    const struct variable_type *type;
};

/* False if it is of no type that we know. */
bool uniform_at(GLuint program, GLuint index, struct variable *uniform);
bool attribute_at(GLuint program, GLuint index, struct variable *attribute);
GLint element_location(GLuint program, const struct variable *uniform, GLint element);

union uniform_value {
    GLfloat floats[16];
    GLint integers[16];
    GLuint naturals[16];
};

void uniform_get(GLuint program, GLint location, const struct variable_type *type,
                 union uniform_value *value);
/* In the current program. */
void uniform_set(GLint location, const struct variable_type *type, const union uniform_value *value);

static inline GLint program_integer(GLuint program, GLenum name) {
    GLint value = 0;
    own.glGetProgramiv(program, name, &value);
    return value;
}

/* edits.c */

void edits_before_draw(struct gl_call *call);
void edits_after_draw(const struct gl_call *call);
void edits_on_uniform(void);
/* These need the inspection lock. */
void stand_in_free(struct stand_in *stand_in);
/* NULL unless that stage of it is edited. */
const char *edited_source(const struct linked_program *program, size_t stage);
/* 0 if it fails, with the log added. */
GLuint compile_shader(GLenum type, const char *source, struct text *log);

/* aside.c: these need the inspection lock. */

/* It calls EGL, as own_functions_load does. */
void aside_end(void);
void aside_on_terminate(EGLDisplay display);

/* capture.c */

/* Ends the capture of the frame before, if any, and starts one of this frame if it is wanted. */
void capture_on_frame(uint64_t number);
bool is_capturing(void);
void capture_before(struct gl_call *call);
void capture_start_timing(struct gl_call *call);
void capture_stop_timing(struct gl_call *call);
void capture_after(struct gl_call *call);
