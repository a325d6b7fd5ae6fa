/* Turns a capture's stacks of addresses into a profile's nodes, lines, functions and modules. */
#pragma once
#include "capture/capture.h"
#include "profile/profile.h"

struct stack_builder {
    const struct capture *capture;
    struct profile *profile;
    bool folds_kernel, shows_interpreter;
    uint32_t roots[END_COUNT];
    uint32_t importer;                           /* the module that stands for all of the import machinery */
    struct map modules, functions, lines, nodes; /* each by what makes it distinct */
    struct map capture_modules;                  /* by the capture's id */
    struct map sources;                          /* by file and line */
    struct map lines_of_places, nodes_of_stacks;
    ARRAY(struct function_key) function_keys;
    ARRAY(struct line_key) line_keys;
    ARRAY(uint32_t) pending;
    char wait_names[STATE_COUNT][48];
};

/* Those that stand for no module, function and line, and the root. */
void add_empty_items(struct profile *profile);

void stack_builder_init(const struct capture *capture, struct profile *profile, bool folds_kernel,
                        struct stack_builder *builder);
void stack_builder_deinit(struct stack_builder *builder);

uint32_t node_for_sample(struct stack_builder *builder, const struct sample *sample);
/* A stack on another thread, under which a worker's own is put. */
struct origin {
    uint32_t stack; /* 0 for none */
    uint8_t end;
};

uint32_t node_for_worker(struct stack_builder *builder, const struct sample *sample, struct origin origin);
uint32_t line_of_place(struct stack_builder *builder, const struct capture_module *module, uint32_t place_id);
/* A frame that stands for no code: outermost, or under the capture's frame with that id. */
uint32_t node_for_unsampled(struct stack_builder *builder, uint64_t under, const char *name);

/* Why a stack ends there, in a few words. */
const char *stack_end_reason(enum stack_end end);
