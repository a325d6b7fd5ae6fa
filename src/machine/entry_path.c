#include "machine/symbolic.h"

enum { LONGEST_FUNCTION = 32 << 10, MOST_PROLOGUES = 3, LONGEST_LEAD = 32 };

struct arrival {
    uint64_t address;
    struct return_path *path;
};

static bool is_on_entry_stack(const struct arch *arch, const struct derived_value *value) {
    return value->base == arch->stack_pointer && !value->loads;
}

/* The path's symbols stand for the registers at the entry. The result's stand for those here. */
static bool has_arrived(const struct arch *arch, struct path_state *state,
                        const struct instruction *instruction, void *context) {
    const struct arrival *arrival = context;
    if (instruction || arch_word(arch, state->address) != arrival->address)
        return false;
    uint16_t anchor = arch->stack_pointer;
    for (uint16_t number = 0;
         number < arch->program_counter && !is_on_entry_stack(arch, &state->registers[anchor]); number++)
        anchor = number == arch->frame_pointer || (arch->id == ARCH_ARM && number == 7) ? number : anchor;
    if (!is_on_entry_stack(arch, &state->registers[anchor]))
        return false;
    struct derived_value top = {anchor, .offsets = {-state->registers[anchor].offsets[0]}},
                         *results = arrival->path->registers;
    for (uint16_t number = 0; number < MAX_REGISTERS; number++)
        results[number] = (struct derived_value){state->registers[number].base == number &&
                                                         !state->registers[number].loads &&
                                                         !state->registers[number].offsets[0]
                                                     ? number
                                                     : MAX_REGISTERS};
    for (const struct store *store = state->stores; store; store = store->earlier) {
        if (!is_on_entry_stack(arch, &store->address) || !derived_is_known(&store->value) ||
            store->value.loads || store->value.offsets[0])
            continue;
        if (store->value.base == arch->link_register && store->address.offsets[0] >= 0)
            return false; /* the room for it was made before the path's start */
        results[store->value.base] = derived_plus(top, store->address.offsets[0]);
        results[store->value.base].loads = 1;
    }
    results[arch->stack_pointer] = top;
    arrival->path->return_address = results[arch->link_register];
    return derived_is_known(&arrival->path->return_address);
}

static bool saves_link_register(const struct arch *arch, const struct instruction *instruction) {
    return instruction->move == MOVE_STORE_WORDS && instruction->from == arch->stack_pointer &&
           (instruction->list >> arch->link_register % 16 & 1 ||
            instruction->pair[0] == arch->link_register || instruction->pair[1] == arch->link_register) &&
           (instruction->step < 0 || arch->id != ARCH_ARM);
}

/* Room for arguments or variables may have been made a little earlier. */
static uint64_t start_of_prologue(struct code *code, uint64_t address, uint64_t step) {
    uint64_t start = address;
    uint8_t top = code->arch->stack_pointer, size_register = NO_REGISTER;
    for (uint64_t at = address - step; address - at <= LONGEST_LEAD; at -= step) {
        struct instruction before = code_decode(code, at);
        if (before.flow == FLOW_RETURN || (before.flow != FLOW_NEXT && step == 4))
            break;
        bool adds = before.move == MOVE_ADD || before.move == MOVE_ADD_REGISTER;
        if (before.move == MOVE_ADD_REGISTER)
            size_register = before.pair[0];
        if ((before.from == top && (adds ? before.to == top && before.offset < 0 : before.step < 0)) ||
            (before.is_assignment && before.assigned_to == size_register))
            start = at;
    }
    return start;
}

bool find_entry_path(struct code *code, uint64_t address, size_t max_instructions, struct return_path *path) {
    uint64_t step = address & 1 ? 2 : 4;
    struct path_goal goal = {has_arrived, &(struct arrival){address, path}, max_instructions};
    size_t tried = 0;
    for (uint64_t at = address - step; address - at < LONGEST_FUNCTION && tried < MOST_PROLOGUES;
         at -= step) {
        struct instruction instruction = code_decode(code, at);
        if (!instruction.size)
            break;
        if (!saves_link_register(code->arch, &instruction))
            continue;
        tried++;
        if (follow_paths(code, start_of_prologue(code, at, step), &goal))
            return true;
    }
    return false;
}
