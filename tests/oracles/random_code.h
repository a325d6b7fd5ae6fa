/* Seeded random instructions, on random registers and memory. */
#pragma once
#include "stepper.h"

/* A forked child runs them, and shares these pages with us. */
struct playground {
    uint8_t *code, *data;
    uint64_t random_state;
};

/* Before the fork. */
struct playground playground_create(uint64_t seed);
void playground_run(struct playground *ground, struct stepper *stepper, bool is_32_bit, size_t steps);
