#include "machine/replay/replay.h"

#include "machine/replay/paths.h"

enum { STEPS_OF_SPIN = 200, MAX_GUESSED_BRANCHES = 48, FURTHEST_SEEN = 64 };

void replay_deinit(struct replay *replay) {
    access_log_deinit(&replay->log);
    emulator_deinit(&replay->emulator);
    ARRAY_FREE(replay->executed);
    ARRAY_FREE(replay->callers);
    ARRAY_FREE(replay->first_round);
    map_deinit(&replay->executed_positions);
    map_deinit(&replay->likely_ways);
}

/* A constant, or the slot of an imported function. */
static bool is_constant(const struct replay *replay, const struct touch *touch) {
    const struct program_memory *memory = replay->emulator.memory.below;
    const struct address_form *form = touch->form;
    return form->base == NO_REGISTER && form->index == NO_REGISTER && !form->is_hidden &&
           (replay->operation->flow != FLOW_NEXT ||
            memory->is_constant(memory->context, touch->address.bits));
}

/* What fails this is never written to a capture. */
static bool is_address(const struct replay *replay, struct value value) {
    const struct program_memory *memory = replay->emulator.memory.below;
    return !value.unknown && memory->may_be_address(memory->context, value.bits);
}

static uint64_t on_touch(void *context, const struct touch *touch) {
    struct replay *replay = context;
    spin_watch_touch(&replay->spin, touch);
    if (touch->is_stack_slot || is_constant(replay, touch))
        return 0;
    struct touch logged = *touch;
    if (!is_address(replay, logged.address))
        logged.address = value_unknown(logged.address.sources);
    return access_log_add(&replay->log, &replay->current, (size_t)replay->steps, &logged);
}

static void note_callers(struct replay *replay) {
    size_t count = replay->callers.count;
    for (size_t i = 0; i < ACCESS_CALLERS; i++)
        replay->current.callers[i] = i < count ? replay->callers.items[count - 1 - i] : 0;
}

static void count_execution(struct replay *replay, const struct emulated_operation *operation) {
    uint32_t position = map_id(&replay->executed_positions, operation->address);
    if (!position) {
        ARRAY_PUSH(replay->executed, (struct executed_instruction){operation->address, operation->size});
        position = (uint32_t)replay->executed.count;
        map_put_id(&replay->executed_positions, operation->address, position);
    }
    replay->executed.items[position - 1].executions++;
    if (!replay->has_come_round)
        ARRAY_PUSH(replay->first_round, operation);
    replay->steps++;
}

/* False once there have been too many to be of use. */
static bool guess_branch(struct replay *replay, const struct emulated_operation *branch) {
    enum { FALLS_THROUGH = 1, IS_TAKEN };
    uint32_t way = map_id(&replay->likely_ways, branch->address);
    if (!way) {
        if (replay->likely_ways.count == MAX_GUESSED_BRANCHES)
            return false;
        uint64_t likely = path_likely_after(&replay->emulator, branch, replay->sampled.address);
        way = likely == branch->target ? IS_TAKEN : FALLS_THROUGH;
        map_put_id(&replay->likely_ways, branch->address, way);
    }
    replay->emulator.program_counter = way == IS_TAKEN ? branch->target : branch->address + branch->size;
    return true;
}

/* False if a return does not go to the caller, as where the stack has changed since the sample. */
static bool follow_calls(struct replay *replay, const struct emulated_operation *operation) {
    uint64_t next = operation->address + operation->size, now = replay->emulator.program_counter;
    if (operation->flow == FLOW_CALL && now != next) /* a call of the next only fetches its address */
        ARRAY_PUSH(replay->callers, next);
    else if (operation->flow != FLOW_RETURN)
        return true;
    else if (!replay->callers.count || replay->callers.items[--replay->callers.count] != now)
        return false;
    note_callers(replay);
    return true;
}

static bool take_step(struct replay *replay) {
    struct emulator *emulator = &replay->emulator;
    const struct emulated_operation *operation = emulator_operation(emulator, emulator->program_counter);
    if (operation->flow == FLOW_STOP)
        return false;
    replay->operation = operation;
    enum outcome outcome = emulator_execute(emulator, operation);
    count_execution(replay, operation);
    spin_watch_step(&replay->spin, operation, outcome);
    if (outcome == OUTCOME_ENDED || (outcome == OUTCOME_UNDECIDED && !guess_branch(replay, operation)))
        return false;
    if (outcome != OUTCOME_DONE)
        replay->flags |= REPLAY_GUESSED;
    replay->current.address = emulator->program_counter;
    return follow_calls(replay, operation);
}

static uint64_t registers_of(const struct address_form *form) {
    return (form->base == NO_REGISTER ? 0 : register_bit(form->base)) |
           (form->index == NO_REGISTER ? 0 : register_bit(form->index));
}

/* The end of the first round is taken to be what had really run just before the sample. */
static void look_back(struct replay *replay) {
    struct access_log *log = &replay->log;
    size_t length = replay->first_round.count, step = length;
    uint64_t written = 0;
    for (size_t at = log->touches.count; at--;) {
        const struct logged_touch *touch = &log->touches.items[at];
        struct traced_access *access = &log->accesses.items[touch->access];
        while (step > touch->step)
            written |= replay->first_round.items[--step]->written;
        if (access->rank < UINT32_MAX)
            continue;
        access->rank = log->touches.count - at;
        if (!touch->step) /* the sampled instruction's own is always kept */
            access->rank = LESSER(access->rank, MAX_REPLAYED_ACCESSES - 2);
        struct value seen = address_from(&access->form, replay->sampled_registers);
        if (length - step <= FURTHEST_SEEN && !(written & registers_of(&access->form)) &&
            is_address(replay, seen))
            access->summary.seen = seen.bits;
    }
}

static bool begin(struct replay *replay, const struct replay_start *start) {
    struct emulator *emulator = &replay->emulator;
    if (!emulator_start(emulator, start->arch, start->registers, start->memory))
        return false;
    emulator->on_touch = on_touch;
    emulator->context = replay;
    memcpy(replay->sampled_registers, emulator->registers, sizeof emulator->registers);
    replay->steps = replay->executed.count = replay->callers.count = replay->first_round.count = 0;
    replay->has_come_round = false;
    replay->spin = (struct spin_watch){0};
    access_log_reset(&replay->log);
    map_empty(&replay->executed_positions);
    map_empty(&replay->likely_ways);
    for (size_t i = start->caller_count; i--;)
        ARRAY_PUSH(replay->callers, start->callers[i]);
    note_callers(replay);
    replay->current.address = emulator->program_counter;
    replay->sampled = replay->current;
    replay->flags = spin_has_just_paused(emulator) ? REPLAY_SPINS : 0;
    return true;
}

static bool has_gone_far_enough(const struct replay *replay) {
    const struct program_memory *memory = replay->emulator.memory.below;
    return replay->steps >= (replay->flags & REPLAY_SPINS ? STEPS_OF_SPIN : MAX_REPLAY_STEPS) ||
           (memory->is_spent && memory->is_spent(memory->context));
}

bool replay_run(struct replay *replay, const struct replay_start *start) {
    if (!begin(replay, start))
        return false;
    while (!has_gone_far_enough(replay) && take_step(replay)) {
        if (replay->current.address != replay->sampled.address ||
            memcmp(&replay->current, &replay->sampled, sizeof replay->sampled) != 0)
            continue;
        if (!replay->has_come_round)
            look_back(replay);
        replay->has_come_round = true;
        if (spin_watch_round(&replay->spin, &replay->emulator))
            replay->flags |= REPLAY_SPINS;
    }
    access_log_sum_up(&replay->log, (size_t)replay->steps);
    ARRAY_SORT(replay->executed, compare_leading_keys);
    return replay->steps;
}
