#pragma once
#include "base/memory.h"

struct cost {
    double self_s;
    double total_s;         /* with callees and the kernel; a recursive stack counts once */
    uint64_t total_samples; /* the evidence for total_s */
    uint64_t self_samples;
    double self_wait_s, total_wait_s; /* blocked, or waiting for a CPU */
};

/* Adds what a stack's innermost frame cost. A frame that repeats one of its callers is in their total
 * already. */
static inline void cost_add(struct cost *sum, const struct cost *node, bool repeats) {
    sum->self_s += node->self_s;
    sum->self_samples += node->self_samples;
    sum->self_wait_s += node->self_wait_s;
    if (!repeats) {
        sum->total_s += node->total_s;
        sum->total_samples += node->total_samples;
        sum->total_wait_s += node->total_wait_s;
    }
}

/* For a node whose callees have all been passed up to it. */
static inline void cost_pass_up(struct cost *node, struct cost *parent) {
    parent->total_s += node->total_s += node->self_s;
    parent->total_samples += node->total_samples += node->self_samples;
    parent->total_wait_s += node->total_wait_s += node->self_wait_s;
}
