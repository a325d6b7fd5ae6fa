/* The frames below a user stack: a label for how the thread came into the kernel, then the kernel's own. */
#pragma once
#include "record/stack_table.h"

struct kernel_frames {
    struct stack_table *stacks;
    struct map known_places; /* frame ids of labels, by the innermost user frames */
    struct recorded_module *kernel;
    struct frame_ids result;
};

void kernel_frames_deinit(struct kernel_frames *frames);

uint32_t system_call_frame(struct kernel_frames *frames, const struct arch *arch, int64_t number);
/* By the code that the thread had come to; 0 if that cannot be told. `registers` may be NULL. */
uint32_t kernel_entry_frame(struct kernel_frames *frames, const struct unwound_stack *user,
                            const struct registers *registers);
/* `chain` is 64-bit addresses, innermost first, or empty. The result is outermost first, and lasts until the
 * next call. `entry` is a frame from the functions above, or 0. */
const struct frame_ids *kernel_frames_below(struct kernel_frames *frames, uint32_t entry, struct span chain);
