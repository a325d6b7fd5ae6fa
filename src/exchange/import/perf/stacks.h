/* From one of perf's samples to its stack, by whatever perf recorded: a copy of the stack, a chain of frame
 * pointers, or only an address. */
#pragma once
#include "exchange/import/perf/chain.h"
#include "exchange/import/perf/sample.h"
#include "exchange/import/perf/tasks.h"
#include "record/kernel_frames.h"

#include <linux/perf_event.h>

struct perf_stacks {
    struct perf_tasks *tasks;
    struct kernel_frames kernel_frames;
    struct unwound_stack user;
    struct addresses kernel_chain, user_chain;
    uint64_t chain_count, gapped_count, kernel_count; /* of samples; the second lack a caller */
};

/* Fills in the stack, its end and its repairs. The state is filled in already. */
void perf_find_stack(struct perf_stacks *stacks, struct perf_thread *thread, const struct perf_sample *from,
                     struct sample *sample);
void perf_stacks_deinit(struct perf_stacks *stacks);

static inline bool perf_copies_stacks(const struct perf_source *source) {
    return source->sample_type & PERF_SAMPLE_STACK_USER && source->sample_type & PERF_SAMPLE_REGS_USER;
}
