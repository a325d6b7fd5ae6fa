/* Calls and constants in words. */
#include "agent/gles/gles.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/uio.h>

enum { MOST_SHOWN_ELEMENTS = 16, LONGEST_SHOWN_NAME = 100 };

void text_add(struct text *text, const char *format, ...) {
    va_list values;
    va_start(values, format);
    int length = vsnprintf(text->letters + text->length, sizeof text->letters - text->length, format, values);
    va_end(values);
    text->length += length > 0 ? (size_t)length : 0;
    text->length = text->length < sizeof text->letters ? text->length : sizeof text->letters - 1;
}

/* The program may have chosen a locale with a decimal comma. */
static void add_float(struct text *text, double value) {
    char *start = text->letters + text->length;
    text_add(text, "%g", value);
    char *comma = strchr(start, ',');
    if (comma)
        *comma = '.';
}

void text_add_number(struct text *text, const char *lead, double value) {
    text_add(text, "%s", lead);
    add_float(text, value);
}

static const char *name_in(unsigned group, uint32_t value) {
    const struct gl_constant *constant = gl_groups[group];
    while (constant->name && constant->value != value)
        constant++;
    return constant->name;
}

void text_add_constant(struct text *text, unsigned group, uint32_t value) {
    const char *name = name_in(group, value);
    name = name ? name : name_in(0, value);
    if (name)
        text_add(text, "%s", name);
    else
        text_add(text, "%" PRId32, (int32_t)value);
}

static void add_bits(struct text *text, unsigned group, uint32_t value) {
    const char *lead = "";
    for (uint32_t bit = 1; group && bit && value != UINT32_MAX; bit <<= 1) {
        if (value & bit && name_in(group, bit)) {
            text_add(text, "%s%s", lead, name_in(group, bit));
            value &= ~bit;
            lead = " | ";
        }
    }
    if (value || !*lead)
        text_add(text, "%s%#" PRIx32, lead, value);
}

bool read_safely(void *to, const void *from, size_t size) {
    return process_vm_readv(watch_tid(), &(struct iovec){to, size}, 1, &(struct iovec){(void *)from, size}, 1,
                            0) == (ssize_t)size;
}

uint64_t hash_of(uint64_t hash, const void *bytes, size_t size) {
    uint64_t lanes[4] = {0}; /* their multiplications overlap */
    size_t at = 0;
    for (uint64_t words[COUNT_OF(lanes)]; size - at >= sizeof words; at += sizeof words) {
        memcpy(words, (const char *)bytes + at, sizeof words);
#pragma GCC unroll 4
        for (size_t i = 0; i < COUNT_OF(lanes); i++)
            lanes[i] = mix_word(lanes[i] + 1, words[i]);
    }
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        hash = mix_word(hash, lanes[i]);
    for (; at < size; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = mix_word(hash, word);
    }
    return mix_word(hash, size);
}

static bool add_array(struct text *text, const struct gl_call *call, const struct gl_parameter *parameter,
                      uint64_t address) {
    int64_t count =
        parameter->factor * (parameter->counter < 0 ? 1 : (int64_t)call->words[parameter->counter]);
    size_t shown = count > MOST_SHOWN_ELEMENTS ? MOST_SHOWN_ELEMENTS : (size_t)count;
    union uniform_value value;
    if (count <= 0 || !read_safely(&value, pointer_in(address), shown * sizeof(GLint)))
        return false;
    for (size_t i = 0; i < shown; i++) {
        if (parameter->kind == VALUE_FLOATS)
            text_add_number(text, i ? ", " : "{", value.floats[i]);
        else
            text_add(text, "%s%d", i ? ", " : "{", value.integers[i]);
    }
    text_add(text, count > MOST_SHOWN_ELEMENTS ? ", …}" : "}");
    return true;
}

static bool add_string(struct text *text, uint64_t address) {
    char letters[LONGEST_SHOWN_NAME + 1] = "";
    size_t length = 0;
    while (length < LONGEST_SHOWN_NAME && read_safely(letters + length, pointer_in(address + length), 1) &&
           letters[length])
        length++;
    if (length)
        text_add(text, "\"%s\"", letters);
    return length;
}

static void add_value(struct text *text, const struct gl_call *call, const struct gl_parameter *parameter,
                      uint64_t word) {
    enum gl_value_kind kind = parameter->kind;
    if (kind == VALUE_SIGNED)
        text_add(text, "%" PRId64, (int64_t)word);
    else if (kind == VALUE_UNSIGNED)
        text_add(text, "%" PRIu64, word);
    else if (kind == VALUE_FLOAT)
        add_float(text, float_of_word(word));
    else if (kind == VALUE_BOOLEAN)
        text_add(text, word ? "GL_TRUE" : "GL_FALSE");
    else if (kind == VALUE_ENUM)
        text_add_constant(text, parameter->group, (uint32_t)word);
    else if (kind == VALUE_BITS)
        add_bits(text, parameter->group, (uint32_t)word);
    else if (!word)
        text_add(text, "NULL");
    else if (kind == VALUE_POINTER ||
             !(kind == VALUE_TEXT ? add_string(text, word) : add_array(text, call, parameter, word)))
        text_add(text, "%#" PRIx64, word);
}

void describe_arguments(const struct gl_call *call, struct text *text) {
    const struct gl_function *function = call->function;
    text_add(text, "(");
    for (size_t i = 0; i < function->parameter_count; i++) {
        text_add(text, "%s%s = ", i ? ", " : "", function->parameters[i].name);
        add_value(text, call, &function->parameters[i], call->words[i]);
    }
    text_add(text, ")");
    if (function->parameters[function->parameter_count].kind != VALUE_NONE) {
        text_add(text, " → ");
        add_value(text, call, &function->parameters[function->parameter_count], call->result);
    }
}
