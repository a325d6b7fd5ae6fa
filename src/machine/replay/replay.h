/* Interprets ahead from one sample, and sums up which code ran and how it used memory. It does no I/O. */
#pragma once
#include "machine/replay/accesses.h"
#include "machine/replay/spins.h"

enum { MAX_REPLAY_STEPS = 2500 };

struct replay_start {
    const struct arch *arch;
    const struct registers *registers;
    const struct program_memory *memory;
    const uint64_t *callers; /* return addresses, innermost first */
    size_t caller_count;
};

struct executed_instruction {
    uint64_t address; /* in the process; first, as the key for sorting */
    uint32_t size, executions;
};

/* All zeroes to begin with. It is reused, and so are the instructions that it has decoded. */
struct replay {
    /* The results, valid until the next run. */
    uint64_t steps, flags;
    struct access_log log;                       /* its accesses are in order of rank */
    ARRAY(struct executed_instruction) executed; /* in order of address */

    struct emulator emulator;
    struct value sampled_registers[EMULATED_REGISTERS];
    struct call_site sampled, current;
    const struct emulated_operation *operation;
    ARRAY(uint64_t) callers; /* outermost first */
    ARRAY(const struct emulated_operation *) first_round;
    bool has_come_round;
    struct map executed_positions, likely_ways;
    struct spin_watch spin;
};

/* False if not even one instruction could be interpreted. */
bool replay_run(struct replay *replay, const struct replay_start *start);
void replay_deinit(struct replay *replay);
