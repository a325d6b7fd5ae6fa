/* Follows code along every path, with symbols in place of values. For return_path.c and entry_path.c. */
#pragma once
#include "machine/return_path.h"

/* What a path has stored, as a list that paths share from where they forked. */
struct store {
    struct derived_value address, value;
    const struct store *earlier;
};

struct path_state {
    uint64_t address;
    const struct store *stores;
    struct derived_value registers[MAX_REGISTERS];
    uint8_t false_condition; /* what the conditional instructions just before were taken to have found */
};

struct path_goal {
    /* Whether the search ends here. `instruction` is NULL before each one, and else has just left the
     * function. */
    bool (*is_reached)(const struct arch *arch, struct path_state *state,
                       const struct instruction *instruction, void *context);
    void *context;
    size_t max_instructions;
    bool has_just_called; /* and so the link register is lost */
};

bool follow_paths(struct code *code, uint64_t address, const struct path_goal *goal);

static inline struct derived_value derived_plus(struct derived_value value, int32_t offset) {
    value.offsets[value.loads] = (int32_t)((uint32_t)value.offsets[value.loads] + (uint32_t)offset);
    return value;
}
