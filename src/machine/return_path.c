#include "machine/symbolic.h"

static bool has_returned(const struct arch *arch, struct path_state *state,
                         const struct instruction *instruction, void *result) {
    struct return_path *path = result;
    if (!instruction)
        return false;
    path->return_address = state->registers[arch->program_counter];
    memcpy(path->registers, state->registers, sizeof path->registers);
    return derived_is_known(&path->registers[arch->stack_pointer]) && derived_is_known(&path->return_address);
}

bool find_return_path(struct code *code, uint64_t address, bool is_return, size_t max_instructions,
                      struct return_path *path) {
    return follow_paths(code, address, &(struct path_goal){has_returned, path, max_instructions, is_return});
}
