/* Reads the Python frames of a thread that stands still.
 *
 * Each call of the evaluation loop leaves a struct on the native stack. Its address is the anchor of the
 * frames that this call runs, and so tells where they belong among the native ones. That needs no symbols. */
#pragma once
#include "python/runtime.h"

#include <sys/uio.h>

enum { MOST_PYTHON_FRAMES = 3000, MOST_PYTHON_TEXT = 4096, MOST_LINE_TABLE = 128 << 10 };

struct python_frame {
    uint64_t code;   /* a key, which another code object at the same address would not have */
    uint64_t anchor; /* 0 if it lies beyond the frames that were read */
    int64_t offset;  /* of the running instruction, in bytes */
};

enum python_stack_flag {
    PYTHON_UNREADABLE = 1, /* it has no frames, though it may be running some */
    PYTHON_TOO_DEEP = 2,   /* the outermost are missing */
    PYTHON_HALF_BUILT = 4, /* the innermost was dropped */
    PYTHON_COLLECTING = 8,
};

struct python_stack {
    uint64_t thread_state;
    uint32_t count, flags;
    struct python_frame frames[MOST_PYTHON_FRAMES]; /* innermost first */
};

static inline size_t python_stack_size(const struct python_stack *stack) {
    return offsetof(struct python_stack, frames) + stack->count * sizeof *stack->frames;
}

/* A code object may be gone a moment later, so all that is needed of it is taken when it is first met. */
struct python_code {
    uint64_t key;
    uint32_t minor, first_line;
    uint32_t name_size, file_size,
        table_size; /* of what follows, in this order. Text is UTF-8, with no NUL */
    uint8_t bytes[2 * MOST_PYTHON_TEXT + MOST_LINE_TABLE];
};

static inline size_t python_code_size(const struct python_code *code) {
    return offsetof(struct python_code, bytes) + code->name_size + code->file_size + code->table_size;
}

struct python_code_store {
    bool (*has)(void *store, uint64_t key);
    void (*add)(void *store, const struct python_code *code);
    void *store;
};

enum { CODE_BATCH = 64, CODE_HEAD = 208, TEXT_HEAD = 192, CLOSELY_KEYED = 4, WINDOW_COUNT = 2 };

/* The first four fields are the caller's, and the rest is room to work in, which need not be cleared. */
struct python_reader {
    const struct python *python;
    pid_t tid;
    uint64_t salt; /* for the keys: it tells address spaces apart */
    struct python_code_store codes;

    struct python_window {
        uint64_t address, size;
        uint8_t bytes[4096 + 256];
    } windows[WINDOW_COUNT];
    uint64_t interpreter;
    struct iovec local[CODE_BATCH + 1], remote[CODE_BATCH + 1];
    uint8_t code_heads[CODE_BATCH][CODE_HEAD], text_heads[2 * CLOSELY_KEYED][TEXT_HEAD];
    uint8_t characters[MOST_PYTHON_TEXT];
    bool is_generator[MOST_PYTHON_FRAMES];
    struct python_stack stack;
    struct python_code code;
};

/* The innermost `most` frames. The result lasts until the next call. */
const struct python_stack *python_read_stack(struct python_reader *reader, uint64_t thread_state,
                                             uint32_t most);
/* The innermost anchor alone; 0 if the thread runs no Python. */
uint64_t python_read_anchor(struct python_reader *reader, uint64_t thread_state);

/* For codes.c: turns the addresses of code and instructions in the stack into keys and offsets. */
void python_identify_codes(struct python_reader *reader);

/* 0 if the table does not tell. */
uint32_t python_line_at(const struct python_code *code, int64_t offset);
