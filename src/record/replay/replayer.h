/* Replays a few samples of each hot spot while the program runs on, and writes what it saw. */
#pragma once
#include "record/tasks.h"

struct raw_sample;

struct replayer *replayer_create(struct stack_table *stacks);
void replayer_destroy(struct replayer *replayer);

/* For every sample that has been unwound. */
void replayer_on_sample(struct replayer *replayer, const struct process *process,
                        const struct raw_sample *raw, const struct sample *sample,
                        const struct unwound_stack *unwound);
