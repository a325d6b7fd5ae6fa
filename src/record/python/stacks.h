/* Puts a thread's Python frames among its native ones, each after the call of the interpreter that runs it.
 */
#pragma once
#include "record/python/places.h"
#include "record/tasks.h"

struct python_stacks {
    struct python_places places;
    struct tasks *tasks;
    bool is_read_from_outside; /* as under the pause engine */
    struct frame_ids woven;
    struct map threads_by_state; /* thread ids */
    struct python_reader *reader;
    uint64_t search_credit_ns, credited_at_ns;
    uint64_t dropped_frames, unknown_stacks; /* not yet written */
};

void python_stacks_deinit(struct python_stacks *stacks);
/* Writes the counts of what could not be read. */
void python_stacks_flush(struct python_stacks *stacks, uint64_t time_ns);

static inline bool is_in_interpreter(const struct unwound_frame *frame) {
    return frame->region && ((const struct recorded_module *)frame->region->owner)->record.python_version;
}

bool passes_through_interpreter(const struct unwound_stack *native);

/* `python` is of the same moment, or NULL. Returns the stack's id. */
uint32_t python_weave(struct python_stacks *stacks, struct thread *thread, const struct unwound_stack *native,
                      const struct python_stack *python);

static inline uint64_t thread_state_key(const struct process *process, uint64_t thread_state) {
    return thread_state ^ (uint64_t)process->pid << 42;
}
