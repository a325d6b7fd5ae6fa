/* Draws with edited shaders.
 *
 * The program's own objects are never changed. A stand-in is linked beside each one that has an edited
 * shader, with the same attribute locations. It gets the original's uniform values by name, and is in use
 * only during a draw. So locations, values and queries all stay as they were, and taking an edit back is only
 * dropping the stand-in. */
#include "agent/gles/gles.h"

#include <stdlib.h>
#include <unistd.h>

struct copied_uniform {
    GLint from, to;
    const struct variable_type *type;
};

struct stand_in {
    GLuint name;
    char *sources[MOST_STAGES]; /* NULL where it has the original's */
    struct copied_uniform *uniforms;
    size_t uniform_count;
    uint64_t uniforms_seen;
};

/* Our copy of a gl_edit. */
struct known_edit {
    uint32_t version, shader, told_outcome;
    char *source, *earlier; /* the latter is the last that worked */
};

static struct known_edit edits[MOST_EDITS];
static uint32_t desk_version, own_version; /* the latter counts the changes that programs have to follow */
static uint64_t uniform_changes = 1;

void edits_on_uniform(void) {
    if (__atomic_load_n(&own_version, __ATOMIC_RELAXED))
        __atomic_add_fetch(&uniform_changes, 1, __ATOMIC_RELAXED);
}

static void tell(struct known_edit *edit, enum gl_edit_outcome outcome, const char *log) {
    if (edit->told_outcome != outcome)
        spool((struct item){GL_ITEM_EDIT,
                            .text = log,
                            {edit->shader, edit->version, outcome},
                            edit->source,
                            edit->source ? strlen(edit->source) : 0});
    edit->told_outcome = outcome;
}

/* False if it was being written. */
static bool take_edit(const struct gl_edit *shared, struct known_edit *edit) {
    uint32_t version = __atomic_load_n(&shared->version, __ATOMIC_ACQUIRE), shader = shared->shader,
             size = shared->size;
    if (version == edit->version || (shared->pid && shared->pid != getpid()))
        return true;
    char *source = size && size <= LONGEST_SHADER ? strndup(shared->source, size) : NULL;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (version % 2 || version != __atomic_load_n(&shared->version, __ATOMIC_RELAXED)) {
        free(source);
        return false;
    }
    free(edit->earlier);
    *edit = (struct known_edit){version, shader, 0, source, edit->source};
    __atomic_add_fetch(&own_version, 1, __ATOMIC_RELAXED);
    if (!source)
        tell(edit, GL_EDIT_REVERTED, "");
    return true;
}

static void take_edits(void) {
    uint32_t version = __atomic_load_n(&desk->edits_version, __ATOMIC_ACQUIRE);
    bool has_all = true;
    for (size_t i = 0; version != desk_version && i < MOST_EDITS; i++)
        has_all &= take_edit(&desk->edits[i], &edits[i]);
    desk_version = has_all ? version : desk_version;
}

static struct known_edit *edit_of(const struct linked_shader *shader) {
    for (size_t i = 0; i < MOST_EDITS; i++)
        if (edits[i].source && edits[i].shader == shader->number)
            return &edits[i];
    return NULL;
}

void stand_in_free(struct stand_in *stand_in) {
    if (!stand_in)
        return;
    own.glDeleteProgram(stand_in->name);
    for (size_t i = 0; i < MOST_STAGES; i++)
        free(stand_in->sources[i]);
    free(stand_in->uniforms);
    free(stand_in);
}

const char *edited_source(const struct linked_program *program, size_t stage) {
    return program->stand_in ? program->stand_in->sources[stage] : NULL;
}

GLuint compile_shader(GLenum type, const char *source, struct text *log) {
    GLuint shader = own.glCreateShader(type);
    GLint is_compiled = 0;
    own.glShaderSource(shader, 1, &source, NULL);
    own.glCompileShader(shader);
    own.glGetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);
    if (is_compiled)
        return shader;
    own.glGetShaderInfoLog(shader, sizeof log->letters, NULL, log->letters);
    own.glDeleteShader(shader);
    return 0;
}

/* One whose type the edit has changed keeps its first value. */
static bool has_same_type(GLuint program, const struct variable *wanted) {
    struct variable uniform;
    for (GLint i = 0, count = program_integer(program, GL_ACTIVE_UNIFORMS); i < count; i++)
        if (uniform_at(program, (GLuint)i, &uniform) && !strcmp(uniform.name, wanted->name))
            return uniform.type == wanted->type;
    return false;
}

static void pair_uniforms(GLuint original, struct stand_in *stand_in) {
    struct variable uniform;
    for (GLint i = 0, count = program_integer(original, GL_ACTIVE_UNIFORMS); i < count; i++) {
        if (!uniform_at(original, (GLuint)i, &uniform) || !has_same_type(stand_in->name, &uniform))
            continue;
        struct copied_uniform *more =
            realloc(stand_in->uniforms, (stand_in->uniform_count + (size_t)uniform.size + 1) * sizeof *more);
        stand_in->uniforms = more ? more : stand_in->uniforms;
        for (GLint element = 0; more && element < uniform.size; element++) {
            struct copied_uniform pair = {element_location(original, &uniform, element),
                                          element_location(stand_in->name, &uniform, element), uniform.type};
            if (pair.from >= 0 && pair.to >= 0)
                more[stand_in->uniform_count++] = pair;
        }
    }
}

/* False with the log. `culprit` becomes the stage that did not compile, if it was one. */
static bool link_stand_in(GLuint original, const struct linked_program *program, struct stand_in *stand_in,
                          struct text *log, size_t *culprit) {
    if (program->is_deleted) {
        text_add(log, "The program has deleted the object that it draws with, which could not be put back "
                      "after an edit.");
        return false;
    }
    stand_in->name = own.glCreateProgram();
    for (size_t i = 0; i < program->shader_count; i++) {
        const char *source = stand_in->sources[i] ? stand_in->sources[i] : program->shaders[i].source;
        GLuint shader = compile_shader(program->shaders[i].type, source ? source : "", log);
        if (!shader) {
            *culprit = i;
            return false;
        }
        own.glAttachShader(stand_in->name, shader);
        own.glDeleteShader(shader);
    }
    copy_bindings(current_context, original, stand_in->name);
    struct variable attribute;
    for (GLint i = 0, count = program_integer(original, GL_ACTIVE_ATTRIBUTES); i < count; i++)
        if (attribute_at(original, (GLuint)i, &attribute))
            own.glBindAttribLocation(
                stand_in->name, (GLuint)own.glGetAttribLocation(original, attribute.name), attribute.name);
    own.glLinkProgram(stand_in->name);
    if (!program_integer(stand_in->name, GL_LINK_STATUS)) {
        own.glGetProgramInfoLog(stand_in->name, sizeof log->letters, NULL, log->letters);
        return false;
    }
    pair_uniforms(original, stand_in);
    return true;
}

/* The edit goes back to what it was, for all programs. */
static void refuse(struct known_edit *edit, const char *log) {
    tell(edit, GL_EDIT_FAILED, *log ? log : "The driver gave no reason.");
    free(edit->source);
    edit->source = edit->earlier;
    edit->earlier = NULL;
    __atomic_add_fetch(&own_version, 1, __ATOMIC_RELAXED);
}

static bool is_up_to_date(const struct linked_program *program) {
    for (size_t i = 0; i < program->shader_count; i++) {
        const struct known_edit *edit = edit_of(&program->shaders[i]);
        const char *used = edited_source(program, i);
        if (edit ? !used || strcmp(used, edit->source) != 0 : used != NULL)
            return false;
    }
    return true;
}

/* Returns whether there is anything more to try. */
static bool renew_stand_in(GLuint original, struct linked_program *program) {
    struct stand_in *stand_in = calloc(1, sizeof *stand_in);
    struct known_edit *used[MOST_STAGES] = {0};
    bool has_edit = false;
    for (size_t i = 0; stand_in && i < program->shader_count; i++)
        if ((used[i] = edit_of(&program->shaders[i])))
            has_edit |= (stand_in->sources[i] = strdup(used[i]->source)) != NULL;
    struct text log = {0};
    size_t culprit = MOST_STAGES;
    if (has_edit && !link_stand_in(original, program, stand_in, &log, &culprit)) {
        /* If they do not go together, the fault is with those that are new. */
        bool has_new = false;
        for (size_t i = 0; i < program->shader_count; i++)
            has_new |= used[i] && !used[i]->told_outcome;
        for (size_t i = 0; i < program->shader_count; i++)
            if (used[i] &&
                (culprit < MOST_STAGES && used[culprit] ? i == culprit : !has_new || !used[i]->told_outcome))
                refuse(used[i], log.letters);
        stand_in_free(stand_in);
        return true;
    }
    stand_in_free(program->stand_in);
    program->stand_in = has_edit ? stand_in : NULL;
    if (!has_edit)
        free(stand_in);
    return false;
}

static void follow_edits(GLuint original, struct linked_program *program) {
    while (!is_up_to_date(program) && renew_stand_in(original, program))
        continue;
    program->edits_seen = own_version;
    for (size_t i = 0; i < program->shader_count; i++) {
        struct known_edit *edit = edit_of(&program->shaders[i]);
        if (edit && !edit->told_outcome && edited_source(program, i))
            tell(edit, GL_EDIT_APPLIED, "");
    }
}

static void copy_uniforms(const struct gl_context *context, GLuint original, struct stand_in *stand_in) {
    stand_in->uniforms_seen = __atomic_load_n(&uniform_changes, __ATOMIC_RELAXED);
    for (const struct copied_uniform *pair = stand_in->uniforms;
         pair < stand_in->uniforms + stand_in->uniform_count; pair++) {
        union uniform_value value;
        uniform_get(original, pair->from, pair->type, &value);
        uniform_set(pair->to, pair->type, &value);
    }
    for (GLint i = 0,
               count = context->version >= 30 ? program_integer(original, GL_ACTIVE_UNIFORM_BLOCKS) : 0;
         i < count; i++) {
        char name[256] = "";
        GLint binding = 0;
        own.glGetActiveUniformBlockName(original, (GLuint)i, sizeof name, NULL, name);
        own.glGetActiveUniformBlockiv(original, (GLuint)i, GL_UNIFORM_BLOCK_BINDING, &binding);
        GLuint block = own.glGetUniformBlockIndex(stand_in->name, name);
        if (block != GL_INVALID_INDEX)
            own.glUniformBlockBinding(stand_in->name, block, (GLuint)binding);
    }
}

/* A program cannot be changed during transform feedback, and one whose link has failed could not be put back.
 */
void edits_before_draw(struct gl_call *call) {
    struct gl_context *context = call->context;
    if (!__atomic_load_n(&desk->edits_version, __ATOMIC_RELAXED) || !uses_program(call))
        return;
    INSPECTING;
    take_edits();
    GLuint original = (GLuint)integer_of(GL_CURRENT_PROGRAM);
    struct linked_program *program = linked_program(context, original);
    if (!program || (!program->stand_in && program->edits_seen == own_version) ||
        !program_integer(original, GL_LINK_STATUS) ||
        (context->version >= 30 && integer_of(GL_TRANSFORM_FEEDBACK_ACTIVE)))
        return;
    bool had_debug_output = own_calls_begin(context);
    if (program->edits_seen != own_version)
        follow_edits(original, program);
    if (program->stand_in && !program->is_deleted) {
        own.glUseProgram(program->stand_in->name);
        call->replaced_program = original;
        if (program->stand_in->uniforms_seen != __atomic_load_n(&uniform_changes, __ATOMIC_RELAXED))
            copy_uniforms(context, original, program->stand_in);
    }
    own_calls_end(context, had_debug_output);
}

void edits_after_draw(const struct gl_call *call) {
    own.glUseProgram(call->replaced_program);
}
