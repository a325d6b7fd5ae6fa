/* Where CPython keeps the few fields that we read, on 64-bit Linux. A field that a version lacks is 0.
 * tests/oracles/python_layout.c holds each row against that version's own headers. */
#pragma once
#include <stdint.h>

enum { FIRST_PYTHON = 10, LAST_PYTHON = 14 };

struct python_layout {
    uint32_t minor;
    /* These move between patch releases. So from 3.13 each is the place in _PyRuntime that tells it. */
    struct {
        uint32_t first_interpreter, next_interpreter, first_thread, gil, collector, is_collecting;
    } shared; /* Up to 3.11 the GIL lies in the runtime, and later an interpreter points to it. */
    struct {
        uint32_t next, interpreter, frame, call;
    } thread;
    struct {
        uint32_t previous, frame;
    } call; /* on the native stack, for each call of the evaluation loop */
    struct {
        uint32_t code, previous, instruction, owner;
    } frame;
    struct {
        uint32_t name, file, first_line, line_table, first_traceable, instructions, serial;
    } code;
    struct {
        uint32_t ascii, other;
    } text; /* where a string's characters start */
};

/* What all these versions agree on. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16,
    PYTHON_BYTES_DATA = 32,
    PYTHON_TEXT_STATE = 32,
    PYTHON_GIL_HOLDER = 8,
    PYTHON_GIL_IS_LOCKED = 16,
    PYTHON_GIL_SIZE = 208,
    PYTHON_OWNED_BY_GENERATOR = 1,
    PYTHON_OWNED_BY_NATIVE_STACK = 3, /* and above, from 3.12 */
};
/* In a string's state. */
enum { PYTHON_TEXT_WIDTH_SHIFT = 2, PYTHON_TEXT_IS_COMPACT = 32, PYTHON_TEXT_IS_ASCII = 64 };

/* NULL for any other than the versions above. */
const struct python_layout *python_layout_of(unsigned minor);
