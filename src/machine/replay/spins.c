#include "machine/replay/spins.h"

#include "machine/replay/paths.h"

enum { LONGEST_PAUSING_ROUND = 100, TELLING_ROUNDS = 2 };

void spin_watch_touch(struct spin_watch *watch, const struct touch *touch) {
    watch->round.reads |= touch->flags & ACCESS_READS;
    watch->round.writes |=
        (touch->flags & (ACCESS_WRITES | ACCESS_ATOMIC)) == ACCESS_WRITES && !touch->is_stack_slot;
    watch->round.is_uncertain |= !value_is_certain(touch->address);
}

void spin_watch_step(struct spin_watch *watch, const struct emulated_operation *operation,
                     enum outcome outcome) {
    watch->round.steps++;
    watch->round.pauses |= operation->is_pause;
    watch->round.is_uncertain |= operation->is_opaque || outcome != OUTCOME_DONE;
    watch->has_paused |= operation->is_pause;
    watch->guessed_before_pausing |= outcome != OUTCOME_DONE && !watch->has_paused;
}

static uint64_t hash_of_state(const struct emulator *emulator) {
    uint64_t hash = overlay_hash(&emulator->memory);
    for (unsigned number = 0; number < emulator->arch->register_count; number++)
        hash = hash_bytes(hash,
                          (uint64_t[]){emulator->registers[number].bits, emulator->registers[number].unknown},
                          2 * sizeof(uint64_t));
    return hash;
}

bool spin_watch_round(struct spin_watch *watch, const struct emulator *emulator) {
    struct spin_round round = watch->round;
    watch->round = (struct spin_round){0};
    /* The first round may have to guess, as the flags were not sampled, and so write other things. */
    if (++watch->round_count > TELLING_ROUNDS + 1)
        return false;
    watch->pausing_count += round.pauses && !round.writes && round.steps <= LONGEST_PAUSING_ROUND;
    if (watch->pausing_count == TELLING_ROUNDS && !watch->guessed_before_pausing)
        return true;
    /* Not against the sample's own registers: what it polls may have changed since. */
    uint64_t before = watch->state_hash;
    watch->state_hash = hash_of_state(emulator);
    return watch->round_count > TELLING_ROUNDS && round.reads && !round.is_uncertain && !round.writes &&
           watch->state_hash == before;
}

bool spin_has_just_paused(struct emulator *emulator) {
    uint64_t here = emulator->program_counter, before = here - emulator->instructions->pause_size;
    const struct emulated_operation *operation = emulator_operation(emulator, before);
    return operation->is_pause && before + operation->size == here && path_exists(emulator, here, before, 0);
}
