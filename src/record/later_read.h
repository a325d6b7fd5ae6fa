/* Completes stacks that run past the bytes copied with the sample, by reading the rest from the live thread.
 *
 * That read comes later than the sample, and by then the callers may be others. Nothing in the stack itself
 * can show this. What does track the error is how often successive reads disagree. So the thread is read
 * just after each sample and again at a random moment between samples, and a sample is joined to its
 * callers only inside a long run of reads that agree, in a thread where short runs are rare. Until that is
 * known the sample is held back. Otherwise it is written as it is: cut. */
#pragma once
#include "record/run_clock.h"
#include "record/stack_table.h"

struct later_reader;

struct later_reads {
    struct stack_table *stacks;
    const struct run_clock *clock;
    uint64_t period_ns;
    ARRAY(struct later_reader *) active;
    int64_t credit_ns; /* reading may take a tenth of the recorder's time */
    uint64_t credited_at_ns;
    uint64_t random_state;
    uint64_t round;
    struct unwound_stack unwound;
};

void later_reads_init(struct stack_table *stacks, const struct run_clock *clock, uint64_t period_ns,
                      struct later_reads *reads);
void later_reads_deinit(struct later_reads *reads);

/* One for each thread that has had a cut stack. `regions` outlives it. */
struct later_reader *later_reader_create(pid_t tid, const struct arch *arch,
                                         const struct code_regions *regions);
/* Writes the samples that it still holds. */
void later_reader_destroy(struct later_reads *reads, struct later_reader *reader);

/* Takes over a sample whose stack ended with END_OF_COPY, and writes it sooner or later. */
void later_reader_take(struct later_reads *reads, struct later_reader *reader, struct sample sample,
                       const struct unwound_stack *cut, const struct frame_ids *below);
/* Shows it any other sample of its thread, as evidence. */
void later_reader_observe(struct later_reads *reads, struct later_reader *reader,
                          const struct unwound_stack *stack);

/* Call after each batch of samples. Returns when it wants to be called next. */
uint64_t later_reads_poll(struct later_reads *reads);
