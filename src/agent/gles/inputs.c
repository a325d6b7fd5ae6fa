/* The values of a draw's uniforms and attributes. */
#include "agent/gles/inspection.h"

#include <math.h>

enum { MOST_NUMBERS = 4096, SHOWN_VERTICES = 8 };

struct numbers {
    size_t count;
    double items[MOST_NUMBERS];
};

/* From a buffer object, or for 0 from the program's memory. A copy is mapped, since another thread may map
 * the buffer. */
static bool read_bytes(const struct gl_context *context, GLuint buffer, uint64_t offset, void *bytes,
                       size_t size) {
    if (!buffer || context->version < 30)
        return !buffer && read_safely(bytes, pointer_in(offset), size);
    GLuint source = (GLuint)integer_of(GL_COPY_READ_BUFFER_BINDING),
           sink = (GLuint)integer_of(GL_COPY_WRITE_BUFFER_BINDING), copy = 0;
    if (!can_bind(own.glIsBuffer, buffer) || !can_bind(own.glIsBuffer, source) ||
        !can_bind(own.glIsBuffer, sink))
        return false;
    own_calls_succeeded();
    own.glGenBuffers(1, &copy);
    own.glBindBuffer(GL_COPY_READ_BUFFER, buffer);
    own.glBindBuffer(GL_COPY_WRITE_BUFFER, copy);
    own.glBufferData(GL_COPY_WRITE_BUFFER, (GLsizeiptr)size, NULL, GL_STREAM_READ);
    own.glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, (GLintptr)offset, 0, (GLsizeiptr)size);
    const void *mapped = own_calls_succeeded() ? own.glMapBufferRange(GL_COPY_WRITE_BUFFER, 0,
                                                                      (GLsizeiptr)size, GL_MAP_READ_BIT)
                                               : NULL;
    if (mapped) {
        memcpy(bytes, mapped, size);
        own.glUnmapBuffer(GL_COPY_WRITE_BUFFER);
    }
    own.glBindBuffer(GL_COPY_READ_BUFFER, source);
    own.glBindBuffer(GL_COPY_WRITE_BUFFER, sink);
    own.glDeleteBuffers(1, &copy);
    return mapped;
}

static size_t size_of_type(GLenum type) {
    return type == GL_BYTE || type == GL_UNSIGNED_BYTE ? 1
           : type == GL_SHORT || type == GL_UNSIGNED_SHORT || type == GL_HALF_FLOAT ||
                   type == GL_HALF_FLOAT_OES
               ? 2
           : type == GL_INT || type == GL_UNSIGNED_INT || type == GL_FLOAT || type == GL_FIXED ? 4
                                                                                               : 0;
}

static double half_value(uint32_t bits) {
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? NAN
                                 : (fraction + (exponent ? 1024 : 0)) *
                                       (double)(1U << (exponent ? exponent : 1)) / (1 << 25);
    return bits >> 15 ? -size : size;
}

static double number_in(const void *bytes, GLenum type, bool is_normalized) {
    union {
        uint32_t natural;
        float real;
    } word = {0};
    unsigned bits = 8 * (unsigned)size_of_type(type);
    memcpy(&word, bytes, bits / 8);
    if (type == GL_FLOAT || type == GL_HALF_FLOAT || type == GL_HALF_FLOAT_OES || !bits)
        return type == GL_FLOAT ? word.real : half_value(word.natural);
    bool is_signed = type == GL_BYTE || type == GL_SHORT || type == GL_INT || type == GL_FIXED;
    double range = (double)((uint64_t)1 << bits),
           value = word.natural - (is_signed && word.natural >> (bits - 1) ? range : 0);
    value /= type == GL_FIXED ? 65536 : !is_normalized ? 1 : is_signed ? range / 2 - 1 : range - 1;
    return is_normalized && type != GL_FIXED && value < -1 ? -1 : value;
}

static void add_number(struct numbers *numbers, double number) {
    if (numbers->count < MOST_NUMBERS)
        numbers->items[numbers->count++] = number;
}

static GLint uniform_integer(GLuint program, GLuint index, GLenum name) {
    GLint value = -1;
    own.glGetActiveUniformsiv(program, 1, &index, name, &value);
    return value;
}

static void read_from_block(const struct gl_context *context, GLuint program, GLuint index,
                            const struct variable *uniform, struct numbers *numbers) {
    GLint binding = 0, block = uniform_integer(program, index, GL_UNIFORM_BLOCK_INDEX);
    GLint64 buffer = 0, start = 0;
    own.glGetActiveUniformBlockiv(program, (GLuint)block, GL_UNIFORM_BLOCK_BINDING, &binding);
    own.glGetInteger64i_v(GL_UNIFORM_BUFFER_BINDING, (GLuint)binding, &buffer);
    own.glGetInteger64i_v(GL_UNIFORM_BUFFER_START, (GLuint)binding, &start);
    start += uniform_integer(program, index, GL_UNIFORM_OFFSET);
    int64_t array_stride = uniform_integer(program, index, GL_UNIFORM_ARRAY_STRIDE),
            matrix_stride = uniform_integer(program, index, GL_UNIFORM_MATRIX_STRIDE);
    bool is_by_rows = uniform_integer(program, index, GL_UNIFORM_IS_ROW_MAJOR) > 0;
    int64_t rows = uniform->type->rows, each = rows * uniform->type->columns;
    static uint8_t bytes[16 * MOST_NUMBERS];
    int64_t count = uniform->size * each < MOST_NUMBERS ? uniform->size * each : MOST_NUMBERS / each * each;
    /* Backwards, since the last number tells how much to read. */
    for (int64_t i = count - 1; buffer && i >= 0; i--) {
        int64_t column = i % each / rows, row = i % rows;
        uint64_t at = (uint64_t)(i / each * array_stride + (is_by_rows ? row * matrix_stride + 4 * column
                                                                       : column * matrix_stride + 4 * row));
        if (at > sizeof bytes - 4 ||
            (i == count - 1 && !read_bytes(context, (GLuint)buffer, (uint64_t)start, bytes, (size_t)at + 4)))
            return;
        numbers->items[i] = number_in(bytes + at, uniform->type->element, false);
        numbers->count = (size_t)count;
    }
}

static void capture_numbers(const struct gl_call *call, enum gl_item_kind kind, const char *name,
                            const char *about, size_t each, const struct numbers *numbers) {
    capture_item(
        call,
        (struct item){
            kind, .name = name, about, {each}, numbers->items, numbers->count * sizeof *numbers->items});
}

static void inspect_uniform(const struct gl_call *call, GLuint program, GLuint index,
                            struct numbers *numbers) {
    struct variable uniform;
    if (!uniform_at(program, index, &uniform))
        return;
    size_t each = (size_t)uniform.type->rows * uniform.type->columns;
    bool is_in_block =
        call->context->version >= 30 && uniform_integer(program, index, GL_UNIFORM_BLOCK_INDEX) >= 0;
    numbers->count = 0;
    if (is_in_block)
        read_from_block(call->context, program, index, &uniform, numbers);
    for (GLint element = 0; !is_in_block && element < uniform.size && numbers->count < MOST_NUMBERS;
         element++) {
        union uniform_value value;
        uniform_get(program, element_location(program, &uniform, element), uniform.type, &value);
        for (size_t i = 0; i < each; i++)
            add_number(numbers, number_in(&value.naturals[i], uniform.type->element, false));
        if (uniform.type->target && has_room_for_details())
            inspect_texture(call, &uniform, element, value.integers[0]);
    }
    struct text about = {0};
    text_add(&about, "%s", uniform.type->name);
    if (uniform.size > 1)
        text_add(&about, "[%d]", uniform.size);
    text_add(&about, "%s", is_in_block ? ", in a block" : "");
    capture_numbers(call, GL_ITEM_UNIFORM, uniform.name, about.letters, each, numbers);
}

/* The first that the draw uses. Returns how many are known. */
static size_t find_vertices(const struct gl_call *call, int64_t vertices[SHOWN_VERTICES]) {
    int64_t count = (int64_t)argument(call, SLOT_COUNT_OF, 0);
    GLenum type = (GLenum)argument(call, SLOT_TYPE, 0);
    size_t found = 0, size = size_of_type(type);
    for (; found < SHOWN_VERTICES && (int64_t)found < count; found++) {
        uint32_t index = 0;
        if (size && !read_bytes(call->context, (GLuint)integer_of(GL_ELEMENT_ARRAY_BUFFER_BINDING),
                                argument(call, SLOT_INDICES, 0) + found * size, &index, size))
            break;
        vertices[found] = size ? index + (int64_t)argument(call, SLOT_BASE_VERTEX, 0)
                               : (int64_t)(argument(call, SLOT_FIRST, 0) + found);
    }
    return found;
}

static GLint attribute_integer(GLuint location, GLenum name) {
    GLint value = 0;
    own.glGetVertexAttribiv(location, name, &value);
    return value;
}

struct vertex_array {
    GLuint buffer, divisor;
    int64_t start, stride;
};

/* From 3.1 an attribute has a binding point, which has the buffer. */
static struct vertex_array array_of(const struct gl_context *context, GLuint location, size_t size) {
    void *pointer = NULL;
    own.glGetVertexAttribPointerv(location, GL_VERTEX_ATTRIB_ARRAY_POINTER, &pointer);
    GLint stride = attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_STRIDE);
    struct vertex_array array = {
        (GLuint)attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING),
        context->version >= 30 ? (GLuint)attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_DIVISOR) : 0,
        (intptr_t)pointer, stride ? stride : (int64_t)size};
    if (context->version >= 31 && array.buffer) {
        GLuint point = (GLuint)attribute_integer(location, GL_VERTEX_ATTRIB_BINDING);
        own.glGetInteger64i_v(GL_VERTEX_BINDING_OFFSET, point, &array.start);
        own.glGetInteger64i_v(GL_VERTEX_BINDING_STRIDE, point, &array.stride);
        array.start += attribute_integer(location, GL_VERTEX_ATTRIB_RELATIVE_OFFSET);
    }
    return array;
}

/* Returns how many numbers a vertex has. */
static size_t read_attribute(const struct gl_call *call, GLuint location, struct text *about,
                             struct numbers *numbers) {
    if (!attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_ENABLED)) {
        GLfloat values[4] = {0};
        own.glGetVertexAttribfv(location, GL_CURRENT_VERTEX_ATTRIB, values);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            add_number(numbers, values[i]);
        text_add(about, ", one value for all vertices");
        return COUNT_OF(values);
    }
    GLenum type = (GLenum)attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_TYPE);
    size_t each = (size_t)attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_SIZE) % 5,
           size = size_of_type(type);
    bool is_normalized = attribute_integer(location, GL_VERTEX_ATTRIB_ARRAY_NORMALIZED);
    struct vertex_array array = array_of(call->context, location, each * size);
    text_add(about, ", %zu × ", each);
    text_add_constant(about, 0, type);
    if (array.buffer)
        text_add(about, " in buffer %u from %ld", array.buffer, (long)array.start);
    text_add(about, "%s, stride %ld%s", array.buffer ? "" : " in the program's memory", (long)array.stride,
             array.divisor ? ", by instance" : "");
    int64_t vertices[SHOWN_VERTICES];
    size_t count = find_vertices(call, vertices);
    for (size_t vertex = 0;
         size && vertex < count && (!array.divisor || vertex < argument(call, SLOT_INSTANCES, 1)); vertex++) {
        uint8_t bytes[16];
        int64_t index = array.divisor ? (int64_t)(vertex / array.divisor) : vertices[vertex];
        if (!read_bytes(call->context, array.buffer, (uint64_t)(array.start + index * array.stride), bytes,
                        each * size))
            break;
        for (size_t i = 0; i < each; i++)
            add_number(numbers, number_in(bytes + i * size, type, is_normalized));
    }
    return each;
}

void inspect_inputs(const struct gl_call *call, GLuint program) {
    static struct numbers numbers;
    for (GLint i = 0, count = program_integer(program, GL_ACTIVE_UNIFORMS); i < count; i++)
        inspect_uniform(call, program, (GLuint)i, &numbers);
    struct variable attribute;
    for (GLint i = 0, count = program_integer(program, GL_ACTIVE_ATTRIBUTES); i < count; i++) {
        GLint first = attribute_at(program, (GLuint)i, &attribute)
                          ? own.glGetAttribLocation(program, attribute.name)
                          : -1;
        for (GLint column = 0; first >= 0 && column < attribute.type->columns; column++) {
            struct text name = {0}, about = {0};
            text_add(&name, "%s", attribute.name);
            if (attribute.type->columns > 1)
                text_add(&name, "[%d]", column);
            text_add(&about, "%s at %d", attribute.type->name, first + column);
            numbers.count = 0;
            size_t each = read_attribute(call, (GLuint)(first + column), &about, &numbers);
            capture_numbers(call, GL_ITEM_ATTRIBUTE, name.letters, about.letters, each, &numbers);
        }
    }
}
