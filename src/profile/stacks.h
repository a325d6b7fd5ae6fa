/* Turns a capture's stacks of addresses into a profile's nodes, lines, functions and modules. */
#pragma once
#include "capture/capture.h"
#include "profile/profile.h"

struct stack_builder {
    const struct capture *capture;
    struct profile *profile;
    bool folds_kernel;
    struct map modules, functions, lines, nodes; /* each by what makes it distinct */
    struct map capture_modules;                  /* by the capture's id */
    struct map sources;                          /* by file and line */
    struct map lines_of_places, nodes_of_stacks;
    ARRAY(struct function_key) function_keys;
    ARRAY(struct line_key) line_keys;
    ARRAY(uint32_t) pending;
    char wait_names[STATE_COUNT][48];
};

void stack_builder_init(const struct capture *capture, struct profile *profile, bool folds_kernel,
                        struct stack_builder *builder);
void stack_builder_deinit(struct stack_builder *builder);

uint32_t node_for_sample(struct stack_builder *builder, const struct sample *sample);
/* A frame that stands for no code: outermost, or under the capture's frame with that id. */
uint32_t node_for_unsampled(struct stack_builder *builder, uint64_t under, const char *name);

/* Why a stack ends there, in a few words. */
const char *stack_end_reason(enum stack_end end);
