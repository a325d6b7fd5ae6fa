#include "machine/symbolic.h"

/* A call may never return, and then what follows it is another function. Paths past one wait their turn. */
enum doubt { DOUBT_NONE, DOUBT_PAST_CALL, DOUBT_PAST_PADDED_CALL, DOUBT_LEVELS };

struct search {
    struct code *code;
    const struct path_goal *goal;
    ARRAY(struct path_state) waiting[DOUBT_LEVELS];
    struct map seen;
    struct arena storage;
    uint16_t next_unknown;
};

enum { ZERO = MAX_REGISTERS }; /* the base of constants */

static struct derived_value unknown_value(struct search *search) {
    if (search->next_unknown <= ZERO)
        search->next_unknown = ZERO + 1;
    return (struct derived_value){.base = search->next_unknown++};
}

static struct derived_value load(struct search *search, const struct path_state *state,
                                 struct derived_value address) {
    for (const struct store *store = state->stores; store; store = store->earlier)
        if (!memcmp(&store->address, &address, sizeof address))
            return store->value;
    if (!derived_is_known(&address) || address.loads == MAX_LOADS)
        return unknown_value(search);
    address.loads++;
    return address;
}

static void store(struct search *search, struct path_state *state, struct derived_value address,
                  struct derived_value value) {
    struct store made = {address, value, state->stores};
    state->stores = arena_copy(&search->storage, &made, sizeof made);
}

static void pop(struct search *search, struct path_state *state, struct derived_value *into) {
    struct derived_value *top = &state->registers[search->code->arch->stack_pointer];
    struct derived_value value = load(search, state, *top);
    *top = derived_plus(*top, search->code->arch->word_size);
    if (into)
        *into = value;
}

static void transfer_word(struct search *search, struct path_state *state, bool loads, uint8_t number,
                          struct derived_value address) {
    if (number != NO_REGISTER && loads)
        state->registers[number] = load(search, state, address);
    else if (number != NO_REGISTER)
        store(search, state, address, state->registers[number]);
}

static void transfer_words(struct search *search, struct path_state *state,
                           const struct instruction *instruction) {
    struct derived_value base = state->registers[instruction->from];
    bool loads = instruction->move == MOVE_LOAD_WORDS;
    int32_t offset = instruction->offset, size = search->code->arch->word_size;
    state->registers[instruction->from] = derived_plus(base, instruction->step);
    for (unsigned left = instruction->list; left; left &= left - 1, offset += size)
        transfer_word(search, state, loads, (uint8_t)__builtin_ctz(left), derived_plus(base, offset));
    for (int32_t i = 0; i < 2; i++)
        transfer_word(search, state, loads, instruction->pair[i], derived_plus(base, offset + i * size));
}

static void execute(struct search *search, struct path_state *state, const struct instruction *instruction) {
    const struct arch *arch = search->code->arch;
    struct derived_value *registers = state->registers, *top = &registers[arch->stack_pointer];
    uint8_t to = instruction->to, from = instruction->from;
    switch ((enum move)instruction->move) {
    case MOVE_NONE:
        break;
    case MOVE_LOAD_WORDS:
    case MOVE_STORE_WORDS:
        transfer_words(search, state, instruction);
        break;
    case MOVE_ADD:
        registers[to] = derived_plus(registers[from], instruction->offset);
        break;
    case MOVE_ADD_REGISTER: {
        struct derived_value by = registers[instruction->pair[0]];
        registers[to] =
            by.base == ZERO
                ? derived_plus(registers[from], (int32_t)((int64_t)instruction->offset * by.offsets[0]))
                : unknown_value(search);
        break;
    }
    case MOVE_LOAD:
        registers[to] = load(search, state, derived_plus(registers[from], instruction->offset));
        break;
    case MOVE_STORE:
        store(search, state, derived_plus(registers[to], instruction->offset), registers[from]);
        break;
    case MOVE_PUSH: {
        struct derived_value value = from == NO_REGISTER ? unknown_value(search) : registers[from];
        *top = derived_plus(*top, -arch->word_size);
        store(search, state, *top, value);
        break;
    }
    case MOVE_POP:
        pop(search, state, to == NO_REGISTER ? NULL : &registers[to]);
        break;
    case MOVE_LEAVE:
        *top = registers[arch->frame_pointer];
        pop(search, state, &registers[arch->frame_pointer]);
        break;
    }
    for (unsigned number = 0; instruction->clobbered && number < arch->program_counter; number++)
        if (instruction->clobbered >> number & 1)
            registers[number] = unknown_value(search);
    if (arch->id == ARCH_AARCH64 && instruction->is_assignment)
        registers[instruction->assigned_to] =
            (struct derived_value){ZERO, .offsets = {(int32_t)instruction->assigned_constant}};
}

/* The return address goes to the program counter. For an imported jump, the function that it reaches returns
 * in its place. */
static bool leave_function(struct search *search, struct path_state state,
                           const struct instruction *instruction) {
    const struct arch *arch = search->code->arch;
    struct derived_value *top = &state.registers[arch->stack_pointer],
                         *counter = &state.registers[arch->program_counter];
    execute(search, &state, instruction);
    if (arch->link_register) {
        *counter = state.registers[instruction->flow == FLOW_RETURN ? instruction->to : arch->link_register];
    } else {
        pop(search, &state, counter);
        *top = derived_plus(*top, instruction->flow == FLOW_RETURN ? instruction->offset : 0);
    }
    return search->goal->is_reached(arch, &state, instruction, search->goal->context);
}

static void postpone(struct search *search, const struct path_state *state, uint64_t address,
                     enum doubt doubt) {
    if (map_id(&search->seen, address))
        return;
    ARRAY_PUSH(search->waiting[doubt], *state);
    search->waiting[doubt].items[search->waiting[doubt].count - 1].address = address;
}

enum certainty { MAY_RUN, RUNS, IS_SKIPPED };

/* A path has to run all of a conditional epilogue, or none of it. This one takes none. */
static enum certainty judge_condition(const struct arch *arch, struct path_state *state,
                                      const struct instruction *instruction) {
    uint8_t condition = instruction->condition;
    if (!condition) {
        state->false_condition = instruction->block_after ? state->false_condition : 0; /* IT may split one */
        return RUNS;
    }
    bool moves_top = (instruction->move == MOVE_ADD && instruction->to == arch->stack_pointer) ||
                     (instruction->step && instruction->from == arch->stack_pointer);
    if (moves_top && instruction->flow == FLOW_NEXT &&
        (state->false_condition + 1) / 2 != (condition + 1) / 2)
        state->false_condition = condition;
    return condition == state->false_condition                       ? IS_SKIPPED
           : (state->false_condition + 1) / 2 == (condition + 1) / 2 ? RUNS
                                                                     : MAY_RUN;
}

/* And this one takes all. With clang's stack protector, that is a function's only way out. */
static bool leaves_conditionally(struct search *search, struct path_state state, uint8_t condition) {
    for (;;) {
        struct instruction instruction = code_instruction(search->code, state.address);
        if (instruction.condition ? (instruction.condition + 1) / 2 != (condition + 1) / 2
                                  : !instruction.block_after)
            return false;
        state.address = address_after(&instruction, state.address);
        if (instruction.condition != condition)
            continue;
        if (instruction.flow == FLOW_RETURN || instruction.flow == FLOW_JUMP_IMPORTED)
            return leave_function(search, state, &instruction);
        if (instruction.flow == FLOW_BRANCH)
            postpone(search, &state, instruction.target, DOUBT_NONE);
        if (instruction.flow != FLOW_NEXT)
            return false;
        execute(search, &state, &instruction);
    }
}

/* A call leaves the flags undefined. So ARM code that would depend on them is data, behind a call that never
 * returns. */
static bool is_constant_after_call(struct search *search, const struct instruction *call, uint64_t address) {
    return !call->condition && code_instruction(search->code, address).condition;
}

static bool follow(struct search *search, struct path_state *state) {
    const struct path_goal *goal = search->goal;
    const struct arch *arch = search->code->arch;
    while (search->seen.count < goal->max_instructions && !map_id(&search->seen, state->address)) {
        map_put_id(&search->seen, state->address, 1);
        if (goal->is_reached(arch, state, NULL, goal->context))
            return true;
        struct instruction instruction = code_instruction(search->code, state->address);
        uint8_t false_before = state->false_condition;
        enum certainty certainty = judge_condition(arch, state, &instruction);
        if (certainty == IS_SKIPPED && state->false_condition != false_before &&
            leaves_conditionally(search, *state, instruction.condition))
            return true;
        enum flow flow = instruction.flow;
        state->address = address_after(&instruction, state->address);
        if (certainty == IS_SKIPPED)
            continue;
        if (flow == FLOW_RETURN || flow == FLOW_JUMP_IMPORTED) {
            if (leave_function(search, *state, &instruction))
                return true;
        } else {
            execute(search, state, &instruction);
        }
        if (flow == FLOW_BRANCH)
            postpone(search, state, instruction.target, DOUBT_NONE);
        else if (flow == FLOW_JUMP)
            state->address = instruction.target;
        else if (flow == FLOW_CALL && !is_constant_after_call(search, &instruction, state->address))
            postpone(search, state, state->address,
                     code_instruction(search->code, state->address).is_padding ? DOUBT_PAST_PADDED_CALL
                                                                               : DOUBT_PAST_CALL);
        bool goes_on = flow == FLOW_NEXT || flow == FLOW_JUMP ||
                       (flow == FLOW_BRANCH && !instruction.condition) ||
                       (certainty == MAY_RUN && flow != FLOW_CALL);
        if (!goes_on)
            return false;
    }
    return false;
}

static bool take_least_doubtful(struct search *search, struct path_state *state) {
    for (int doubt = 0; doubt < DOUBT_LEVELS; doubt++) {
        if (search->waiting[doubt].count) {
            *state = search->waiting[doubt].items[--search->waiting[doubt].count];
            return true;
        }
    }
    return false;
}

bool follow_paths(struct code *code, uint64_t address, const struct path_goal *goal) {
    struct search search = {code, goal};
    struct path_state state = {.address = address};
    for (uint16_t number = 0; number < MAX_REGISTERS; number++)
        state.registers[number].base = number;
    if (goal->has_just_called && code->arch->link_register)
        state.registers[code->arch->link_register] = unknown_value(&search);

    bool found;
    do
        found = follow(&search, &state);
    while (!found && take_least_doubtful(&search, &state));

    for (int doubt = 0; doubt < DOUBT_LEVELS; doubt++)
        ARRAY_FREE(search.waiting[doubt]);
    map_deinit(&search.seen);
    arena_deinit(&search.storage);
    return found;
}
