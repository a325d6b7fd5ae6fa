/* Turns a code object and an offset into a frame of the capture: a file, a function and a line. */
#pragma once
#include "python/frames.h"
#include "record/stack_table.h"

struct known_code {
    struct recorded_module *module;
    uint32_t function;        /* a label */
    struct python_code *code; /* only as long as its contents */
};

struct python_places {
    struct stack_table *stacks;
    struct map codes;            /* by key */
    struct map codes_by_content; /* which own them. Each process has keys of its own for the same code */
    struct map modules;          /* by path */
    struct map frames;           /* by key and offset */
    uint64_t read_by_unix_ns;    /* when attached: a file that is newer may not be what runs */
};

void python_places_deinit(struct python_places *places);

/* Believes nothing of it but its first `size` bytes. */
bool python_places_add(struct python_places *places, pid_t pid, const struct python_code *code, size_t size);
/* NULL, or 0, if the code has not been described. */
const struct known_code *python_known_code(const struct python_places *places, uint64_t key);
uint32_t python_frame_id(struct python_places *places, struct python_frame frame);
