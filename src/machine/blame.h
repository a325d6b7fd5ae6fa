/* Finds the instruction that a sample is the cost of, and what kind of work that is.
 *
 * An interrupt waits for the instruction that holds everything up, so a sample lands on the one after it. A
 * few quick instructions that needed its result may get through with it. */
#pragma once
#include "base/work_kind.h"
#include "machine/routine.h"

/* `hits` are the samples that landed on each operation. Returns an index. */
uint32_t find_culprit(const struct routine *routine, const uint32_t *hits, uint32_t index);

struct work {
    enum work_kind kind;
    uint16_t vector_bits;
};

struct work work_of_loop(const struct routine *routine, struct loop loop);
/* Given that of its loop. */
struct work work_of_operation(const struct routine *routine, uint32_t index, struct work of_loop);
/* Whether a short loop has a division or the like that needs its own last result. The rest then runs in its
 * shadow, wherever the samples land. */
bool is_paced_by_slow(const struct routine *routine, struct loop loop);
