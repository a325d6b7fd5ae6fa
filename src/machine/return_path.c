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
};

/* A call may never return, and then what follows it is another function. Paths past one wait their turn. */
enum doubt { DOUBT_NONE, DOUBT_PAST_CALL, DOUBT_PAST_PADDED_CALL, DOUBT_LEVELS };

struct search {
    struct code *code;
    ARRAY(struct path_state) waiting[DOUBT_LEVELS];
    struct map seen;
    struct arena storage;
    uint16_t next_unknown;
};

static struct derived_value unknown_value(struct search *search) {
    if (search->next_unknown < MAX_REGISTERS)
        search->next_unknown = MAX_REGISTERS;
    return (struct derived_value){.base = search->next_unknown++};
}

static struct derived_value plus(struct derived_value value, int32_t offset) {
    value.offsets[value.loads] = (int32_t)((uint32_t)value.offsets[value.loads] + (uint32_t)offset);
    return value;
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
    *top = plus(*top, search->code->arch->word_size);
    if (into)
        *into = value;
}

static void execute(struct search *search, struct path_state *state, const struct instruction *instruction) {
    const struct arch *arch = search->code->arch;
    struct derived_value *registers = state->registers, *top = &registers[arch->stack_pointer];
    uint8_t to = instruction->to, from = instruction->from;
    switch ((enum move)instruction->move) {
    case MOVE_NONE:
        for (unsigned number = 0; instruction->clobbered && number < arch->program_counter; number++)
            if (instruction->clobbered >> number & 1)
                registers[number] = unknown_value(search);
        break;
    case MOVE_ADD:
        registers[to] = plus(registers[from], instruction->offset);
        break;
    case MOVE_LOAD:
        registers[to] = load(search, state, plus(registers[from], instruction->offset));
        break;
    case MOVE_STORE:
        store(search, state, plus(registers[to], instruction->offset), registers[from]);
        break;
    case MOVE_PUSH: {
        struct derived_value value = from == NO_REGISTER ? unknown_value(search) : registers[from];
        *top = plus(*top, -arch->word_size);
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
}

static bool leave_function(struct search *search, struct path_state *state, int32_t dropped_bytes,
                           struct return_path *path) {
    struct derived_value *top = &state->registers[search->code->arch->stack_pointer];
    struct derived_value return_address;
    pop(search, state, &return_address);
    path->return_address = return_address;
    *top = plus(*top, dropped_bytes);
    memcpy(path->registers, state->registers, sizeof path->registers);
    return derived_is_known(top) && derived_is_known(&path->return_address);
}

static void postpone(struct search *search, const struct path_state *state, uint64_t address,
                     enum doubt doubt) {
    if (map_id(&search->seen, address))
        return;
    ARRAY_PUSH(search->waiting[doubt], *state);
    search->waiting[doubt].items[search->waiting[doubt].count - 1].address = address;
}

static bool follow(struct search *search, struct path_state *state, size_t max_instructions,
                   struct return_path *path) {
    while (search->seen.count < max_instructions && !map_id(&search->seen, state->address)) {
        map_put_id(&search->seen, state->address, 1);
        const struct instruction *instruction = code_instruction(search->code, state->address);
        uint64_t next = state->address + instruction->size;
        execute(search, state, instruction);
        switch ((enum flow)instruction->flow) {
        case FLOW_NEXT:
            state->address = next;
            break;
        case FLOW_BRANCH:
            postpone(search, state, instruction->target, DOUBT_NONE);
            state->address = next;
            break;
        case FLOW_JUMP:
            state->address = instruction->target;
            break;
        case FLOW_CALL:
            postpone(search, state, next,
                     code_instruction(search->code, next)->is_padding ? DOUBT_PAST_PADDED_CALL
                                                                      : DOUBT_PAST_CALL);
            return false;
        case FLOW_RETURN:
            return leave_function(search, state, instruction->offset, path);
        case FLOW_JUMP_IMPORTED: /* a tail call: the function that it reaches returns in its place */
            return leave_function(search, state, 0, path);
        case FLOW_JUMP_COMPUTED:
        case FLOW_STOP:
            return false;
        }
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

bool find_return_path(struct code *code, uint64_t address, size_t max_instructions,
                      struct return_path *path) {
    struct search search = {.code = code};
    struct path_state state = {.address = address};
    for (uint16_t number = 0; number < MAX_REGISTERS; number++)
        state.registers[number].base = number;

    bool found;
    do
        found = follow(&search, &state, max_instructions, path);
    while (!found && take_least_doubtful(&search, &state));

    for (int doubt = 0; doubt < DOUBT_LEVELS; doubt++)
        ARRAY_FREE(search.waiting[doubt]);
    map_deinit(&search.seen);
    arena_deinit(&search.storage);
    return found;
}
