/* Interns frames, and stacks as (parent, frame), writing each to the capture when it is first met. */
#pragma once
#include "record/modules.h"
#include "unwind/unwinder.h"

struct stack_table {
    struct module_table *modules;
    struct map stacks;
    uint32_t unknown_frame;
    ARRAY(struct label_record) labels;  /* by id */
    struct map label_ids, label_frames; /* by kind and text, and by id */
};

struct remembered_frame {
    const struct recorded_module *module;
    uint64_t key;
    uint32_t stack;
};

/* A thread's last stack, outermost frame first. The next mostly starts the same, which saves the lookups. */
struct stack_memo {
    struct remembered_frame *items;
    size_t count, capacity;
};

struct frame_ids {
    uint32_t *items;
    size_t count, capacity;
};

struct remembered_call {
    uint32_t parent, frame, stack;
};

/* The same, for frames that are already interned. */
struct calls_memo {
    struct remembered_call *items;
    size_t count, capacity;
};

void stack_table_deinit(struct stack_table *table);

uint32_t intern_label(struct stack_table *table, enum label_kind kind, const char *text);
uint32_t intern_label_frame(struct stack_table *table, enum label_kind kind, const char *text);
uint32_t intern_frame(struct stack_table *table, const struct unwound_frame *frame);
uint32_t intern_call(struct stack_table *table, uint32_t parent, uint32_t frame);
/* `frames` go from the outermost inwards. */
uint32_t intern_calls(struct stack_table *table, uint32_t parent, const uint32_t *frames, size_t count,
                      struct calls_memo *memo);
/* Afterwards the memo holds this stack, and so the id of each of its beginnings. */
uint32_t intern_stack(struct stack_table *table, const struct unwound_stack *stack, struct stack_memo *memo);
