/* Numbers shaders, and keeps the sources that each program was linked from: the program may delete them at
 * once. */
#include "agent/gles/gles.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_TOLD_BYTES = 16 << 20 };

static pthread_mutex_t inspection = PTHREAD_MUTEX_INITIALIZER;

int inspection_lock(void) {
    return pthread_mutex_lock(&inspection);
}

void inspection_unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&inspection);
}

const char *stage_name(GLenum type) {
    return type == GL_VERTEX_SHADER         ? "vertex"
           : type == GL_FRAGMENT_SHADER     ? "fragment"
           : type == GL_COMPUTE_SHADER      ? "compute"
           : type == GL_GEOMETRY_SHADER     ? "geometry"
           : type == GL_TESS_CONTROL_SHADER ? "tessellation control"
                                            : "tessellation evaluation";
}

void programs_on_new_shader(const struct gl_context *context, GLuint shader) {
    static uint32_t count;
    LOCKED;
    if (shader)
        table_set_number(ENTRY_SHADER, object_key(context, shader), ++count);
    raise_to(&desk->most_shaders, count);
}

struct linked_program *linked_program(const struct gl_context *context, GLuint name) {
    LOCKED;
    return table_find(ENTRY_PROGRAM, object_key(context, name));
}

static void forget_program(struct gl_context *context, GLuint name) {
    struct linked_program *program = linked_program(context, name);
    if (!program)
        return;
    if (program->stand_in) {
        bool had_debug_output = own_calls_begin(context);
        stand_in_free(program->stand_in);
        own_calls_end(context, had_debug_output);
    }
    for (size_t i = 0; i < program->shader_count; i++)
        free(program->shaders[i].source);
    LOCKED;
    table_remove(&program->entry);
    free(program);
}

/* For a NULL name, all of them. Needs the lock. */
static void forget_bindings(uint64_t key, const char *name) {
    for (struct attribute_binding *next = table_find(ENTRY_BINDING, key), *binding; (binding = next);) {
        next = table_find_earlier(&binding->entry);
        if (name && strcmp(name, binding->name) != 0)
            continue;
        table_remove(&binding->entry);
        free(binding);
    }
}

void programs_on_binding(const struct gl_context *context, GLuint program, GLuint location,
                         const char *name) {
    struct attribute_binding *binding = name && !context->is_lost && own.glIsProgram(program)
                                            ? malloc(sizeof *binding + strlen(name) + 1)
                                            : NULL;
    if (!binding)
        return;
    binding->location = location;
    memcpy(binding->name, name, strlen(name) + 1);
    INSPECTING;
    LOCKED;
    forget_bindings(object_key(context, program), name);
    table_add(&binding->entry, ENTRY_BINDING, object_key(context, program));
}

static const struct attribute_binding *next_binding(uint64_t key, const struct attribute_binding *binding) {
    LOCKED;
    return binding ? table_find_earlier(&binding->entry) : table_find(ENTRY_BINDING, key);
}

void copy_bindings(const struct gl_context *context, GLuint from, GLuint to) {
    for (const struct attribute_binding *binding = NULL;
         (binding = next_binding(object_key(context, from), binding));)
        own.glBindAttribLocation(to, binding->location, binding->name);
}

/* One that is in use lives on until another is. */
void programs_on_delete(struct gl_context *context, GLuint name) {
    INSPECTING;
    struct linked_program *program = linked_program(context, name),
                          *earlier = linked_program(context, context->deleted_program);
    if (program && !context->is_lost && own.glIsProgram(name)) {
        if (earlier && earlier != program && earlier->is_deleted)
            forget_program(context, context->deleted_program);
        program->is_deleted = true;
        context->deleted_program = name;
    } else {
        forget_program(context, name);
    }
    LOCKED;
    forget_bindings(object_key(context, name), NULL);
}

static struct linked_shader read_shader(const struct gl_context *context, GLuint shader) {
    GLint type = 0, length = 0;
    own.glGetShaderiv(shader, GL_SHADER_TYPE, &type);
    own.glGetShaderiv(shader, GL_SHADER_SOURCE_LENGTH, &length);
    char *source = length > 0 ? calloc((size_t)length + 1, 1) : NULL;
    if (source)
        own.glGetShaderSource(shader, length, NULL, source);
    LOCKED;
    return (struct linked_shader){table_number(ENTRY_SHADER, object_key(context, shader)), (GLenum)type,
                                  source};
}

/* None of these questions waits for the link to end. */
void programs_on_link(struct gl_context *context, GLuint name, bool is_from_source) {
    static uint64_t told_bytes;
    INSPECTING;
    forget_program(context, name);
    struct linked_program *program =
        is_from_source && !context->is_lost && own.glIsProgram(name) ? calloc(1, sizeof *program) : NULL;
    if (!program)
        return;
    GLuint shaders[MOST_STAGES];
    GLsizei count = 0;
    own.glGetAttachedShaders(name, MOST_STAGES, &count, shaders);
    for (GLsizei i = 0; i < count; i++) {
        const struct linked_shader *shader = &program->shaders[program->shader_count];
        program->shaders[program->shader_count++] = read_shader(context, shaders[i]);
        if (told_bytes < MOST_TOLD_BYTES)
            told_bytes += spool((struct item){
                GL_ITEM_SHADER, .name = stage_name(shader->type), shader->source, {shader->number, name}});
    }
    LOCKED;
    table_add(&program->entry, ENTRY_PROGRAM, object_key(context, name));
}
