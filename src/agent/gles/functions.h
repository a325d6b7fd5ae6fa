/* The functions of OpenGL ES, and a few of EGL. cmake/gles_wrappers.py writes their tables and wrappers. */
#pragma once
#include "agent/device/call_sites.h"
#include "agent/device/watch.h"
#include "gles_ids.h"

#include <string.h>

enum gl_role {
    ROLE_OTHER,
    ROLE_STATE,
    ROLE_UNIFORM,
    ROLE_DRAW,
    ROLE_PAINT, /* it gives the GPU work, but is no draw call */
    /* These are timed one by one. */
    ROLE_UPLOAD,
    ROLE_READ,
    ROLE_MAP,
    ROLE_STALL,
    ROLE_BUILD,
    ROLE_SWAP,
};

/* Parameters that many functions have, in different places. */
enum gl_slot {
    SLOT_MODE,
    SLOT_COUNT_OF,
    SLOT_INSTANCES,
    SLOT_FIRST,
    SLOT_TYPE,
    SLOT_INDICES,
    SLOT_BASE_VERTEX,
    SLOT_TARGET,
    SLOT_LEVEL,
    SLOT_WIDTH,
    SLOT_HEIGHT,
    SLOT_DEPTH,
    SLOT_FORMAT,
    SLOT_SIZE,
    SLOT_DATA,
    SLOT_ACCESS,
    GL_SLOT_COUNT,
};

enum gl_value_kind {
    VALUE_NONE,
    VALUE_SIGNED,
    VALUE_UNSIGNED,
    VALUE_FLOAT,
    VALUE_BOOLEAN,
    VALUE_ENUM,
    VALUE_BITS,
    VALUE_POINTER,
    VALUE_TEXT,
    VALUE_FLOATS,
    VALUE_INTEGERS,
};

struct gl_parameter {
    const char *name;
    uint8_t kind;
    uint16_t group;
    uint8_t factor; /* an array has so many elements, times the parameter below */
    int8_t counter; /* or -1 */
};

struct gl_function {
    const char *name;
    uint16_t core_id; /* of the function that it is another name for, or its own */
    uint8_t role, parameter_count;
    const struct gl_parameter *parameters; /* and then its result */
    uint8_t slots[GL_SLOT_COUNT];          /* the place of each, from 1 */
    void *entries[BANK_COUNT];
};

struct gl_constant {
    uint32_t value;
    const char *name; /* NULL after the last */
};

extern const struct gl_function gl_functions[GL_ID_COUNT]; /* by name */
extern const struct gl_constant *const gl_groups[];

/* A program can get several addresses for one name, from one GL or from two. Each has an entry of its own,
 * which sets this for the wrapper. Bank 0 is for calls that are linked. */
extern __thread unsigned gl_bank __attribute__((tls_model("initial-exec")));

/* As OPENCV_SYMBOL does: linked calls bind to it, but dlsym does not find what is not there. */
#define STANDS_IN_FOR(wrapper, name) __asm__(".symver " #wrapper "," #name "@WHYSLOW_UNLISTED")

struct gl_call {
    const struct gl_function *function;
    const uint64_t *words; /* its arguments */
    void *real;
    uint64_t result;
    uintptr_t top;              /* of the wrapper's frame */
    bool is_outermost;          /* and not one that a driver makes */
    struct gl_context *context; /* NULL if it is not watched */
    uint64_t start_ns, end_ns;
    uint32_t number;           /* in the frame that is being captured; else 0 */
    uint32_t replaced_program; /* the program's own, while an edited one draws */
};

static inline uint64_t word_of_float(double value) {
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return word;
}

static inline double float_of_word(uint64_t word) {
    double value;
    memcpy(&value, &word, sizeof value);
    return value;
}

/* False if there is no such function to call. */
bool gl_before(struct gl_call *call, enum gl_id id, const uint64_t *words, void *top);
void gl_after(struct gl_call *call);
