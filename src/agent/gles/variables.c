/* A program's uniforms and attributes, by their types. */
#include "agent/gles/gles.h"

#include <stdio.h>

#define VECTORS(scalar, name, prefix, element)                                                               \
    {scalar, name, element, 1, 1}, {scalar##_VEC2, prefix "vec2", element, 2, 1},                            \
        {scalar##_VEC3, prefix "vec3", element, 3, 1}, {                                                     \
        scalar##_VEC4, prefix "vec4", element, 4, 1                                                          \
    }
#define MATRIX(size, columns, rows)                                                                          \
    { GL_FLOAT_MAT##size, "mat" #size, GL_FLOAT, rows, columns }
#define SAMPLER(type, name, shape)                                                                           \
    { type, name, GL_INT, 1, 1, GL_TEXTURE_##shape, GL_TEXTURE_BINDING_##shape }
#define SAMPLERS(suffix, name, shape)                                                                        \
    SAMPLER(GL_SAMPLER_##suffix, "sampler" name, shape),                                                     \
        SAMPLER(GL_INT_SAMPLER_##suffix, "isampler" name, shape),                                            \
        SAMPLER(GL_UNSIGNED_INT_SAMPLER_##suffix, "usampler" name, shape)

static const struct variable_type types[] = {
    VECTORS(GL_FLOAT, "float", "", GL_FLOAT),
    VECTORS(GL_INT, "int", "i", GL_INT),
    VECTORS(GL_BOOL, "bool", "b", GL_INT),
    VECTORS(GL_UNSIGNED_INT, "uint", "u", GL_UNSIGNED_INT),
    MATRIX(2, 2, 2),
    MATRIX(3, 3, 3),
    MATRIX(4, 4, 4),
    MATRIX(2x3, 2, 3),
    MATRIX(2x4, 2, 4),
    MATRIX(3x2, 3, 2),
    MATRIX(3x4, 3, 4),
    MATRIX(4x2, 4, 2),
    MATRIX(4x3, 4, 3),
    SAMPLERS(2D, "2D", 2D),
    SAMPLERS(3D, "3D", 3D),
    SAMPLERS(CUBE, "Cube", CUBE_MAP),
    SAMPLERS(2D_ARRAY, "2DArray", 2D_ARRAY),
    SAMPLERS(2D_MULTISAMPLE, "2DMS", 2D_MULTISAMPLE),
    SAMPLERS(2D_MULTISAMPLE_ARRAY, "2DMSArray", 2D_MULTISAMPLE_ARRAY),
    SAMPLERS(CUBE_MAP_ARRAY, "CubeArray", CUBE_MAP_ARRAY),
    SAMPLERS(BUFFER, "Buffer", BUFFER),
    SAMPLER(GL_SAMPLER_2D_SHADOW, "sampler2DShadow", 2D),
    SAMPLER(GL_SAMPLER_CUBE_SHADOW, "samplerCubeShadow", CUBE_MAP),
    SAMPLER(GL_SAMPLER_2D_ARRAY_SHADOW, "sampler2DArrayShadow", 2D_ARRAY),
    SAMPLER(GL_SAMPLER_EXTERNAL_OES, "samplerExternalOES", EXTERNAL_OES),
};

static bool finish_variable(GLenum type, struct variable *variable) {
    size_t length = strlen(variable->name);
    if (length > 3 && !strcmp(variable->name + length - 3, "[0]"))
        variable->name[length - 3] = 0;
    for (size_t i = 0; i < COUNT_OF(types) && !variable->type; i++)
        variable->type = types[i].type == type ? &types[i] : NULL;
    return variable->type && strncmp(variable->name, "gl_", 3) != 0;
}

bool uniform_at(GLuint program, GLuint index, struct variable *uniform) {
    GLenum type = 0;
    *uniform = (struct variable){0};
    own.glGetActiveUniform(program, index, sizeof uniform->name, NULL, &uniform->size, &type, uniform->name);
    return finish_variable(type, uniform);
}

bool attribute_at(GLuint program, GLuint index, struct variable *attribute) {
    GLenum type = 0;
    *attribute = (struct variable){0};
    own.glGetActiveAttrib(program, index, sizeof attribute->name, NULL, &attribute->size, &type,
                          attribute->name);
    return finish_variable(type, attribute);
}

GLint element_location(GLuint program, const struct variable *uniform, GLint element) {
    char name[sizeof uniform->name + 16];
    snprintf(name, sizeof name, "%s[%d]", uniform->name, element);
    return own.glGetUniformLocation(program, element ? name : uniform->name);
}

void uniform_get(GLuint program, GLint location, const struct variable_type *type,
                 union uniform_value *value) {
    *value = (union uniform_value){0};
    if (type->element == GL_FLOAT)
        own.glGetUniformfv(program, location, value->floats);
    else if (type->element == GL_INT)
        own.glGetUniformiv(program, location, value->integers);
    else
        own.glGetUniformuiv(program, location, value->naturals);
}

void uniform_set(GLint location, const struct variable_type *type, const union uniform_value *value) {
    const PFNGLUNIFORM1FVPROC of_floats[] = {own.glUniform1fv, own.glUniform2fv, own.glUniform3fv,
                                             own.glUniform4fv};
    const PFNGLUNIFORM1IVPROC of_integers[] = {own.glUniform1iv, own.glUniform2iv, own.glUniform3iv,
                                               own.glUniform4iv};
    const PFNGLUNIFORM1UIVPROC of_naturals[] = {own.glUniform1uiv, own.glUniform2uiv, own.glUniform3uiv,
                                                own.glUniform4uiv};
    const PFNGLUNIFORMMATRIX2FVPROC of_matrices[3][3] = {
        {own.glUniformMatrix2fv, own.glUniformMatrix2x3fv, own.glUniformMatrix2x4fv},
        {own.glUniformMatrix3x2fv, own.glUniformMatrix3fv, own.glUniformMatrix3x4fv},
        {own.glUniformMatrix4x2fv, own.glUniformMatrix4x3fv, own.glUniformMatrix4fv}};
    if (type->columns > 1)
        of_matrices[type->columns - 2][type->rows - 2](location, 1, GL_FALSE, value->floats);
    else if (type->element == GL_FLOAT)
        of_floats[type->rows - 1](location, 1, value->floats);
    else if (type->element == GL_INT)
        of_integers[type->rows - 1](location, 1, value->integers);
    else
        of_naturals[type->rows - 1](location, 1, value->naturals);
}
