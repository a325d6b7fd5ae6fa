/* The frames below a user stack: a label for how the thread came into the kernel, then the kernel's own. */
#pragma once
#include "record/stack_table.h"

struct kernel_frames {
    struct stack_table *stacks;
    struct map labels;       /* frame ids, by their text */
    struct map known_places; /* the same, by the innermost user frames */
    uint64_t label_count;
    struct recorded_module *kernel;
    struct frame_ids result;
};

void kernel_frames_deinit(struct kernel_frames *frames);

uint32_t system_call_frame(struct kernel_frames *frames, const struct arch *arch, int64_t number);
/* `chain` is 64-bit addresses, innermost first, or empty. The result is outermost first, and lasts until the
 * next call. `user` may be NULL. */
const struct frame_ids *kernel_frames_below(struct kernel_frames *frames, const struct unwound_stack *user,
                                            struct span chain);
