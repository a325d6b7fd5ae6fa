#include "machine/replay/x86.h"

enum { RED_ZONE = 128, LARGEST_FRAME = 1 << 20 };

static void put_register(struct emulator *emulator, struct x86_operand to, struct value value) {
    if (to.size >= 4)
        emulator->registers[to.number] = value_part(value, 0, to.size);
    else
        value_set_part(&emulator->registers[to.number], to.at, to.size, value);
}

struct value x86_get_register(const struct x86_step *step, enum x86_register name, unsigned size) {
    return value_part(step->emulator->registers[x86_register_number(step->emulator->arch, name)], 0, size);
}

void x86_put_register(struct x86_step *step, enum x86_register name, unsigned size, struct value value) {
    uint8_t number = x86_register_number(step->emulator->arch, name);
    put_register(step->emulator, (struct x86_operand){OPERAND_REGISTER, (uint8_t)size, number}, value);
}

struct value x86_get(const struct x86_step *step, unsigned operand) {
    struct x86_operand from = step->operation->operands[operand];
    if (from.kind == OPERAND_REGISTER)
        return value_part(step->emulator->registers[from.number], from.at, from.size);
    if (from.kind == OPERAND_CONSTANT)
        return value_known(step->operation->constant & bits_of_size(from.size));
    if (from.kind == OPERAND_NONE)
        return value_unknown(0);
    struct value value = overlay_read(&step->emulator->memory, step->addresses[from.number], from.size);
    value.sources |= step->sources[from.number];
    return value;
}

void x86_put(struct x86_step *step, unsigned operand, struct value value) {
    struct x86_operand to = step->operation->operands[operand];
    if (to.kind == OPERAND_REGISTER)
        put_register(step->emulator, to, value);
    else if (to.kind == OPERAND_MEMORY)
        overlay_write(&step->emulator->memory, step->addresses[to.number], to.size, value);
}

void x86_set_flags(struct x86_step *step, uint32_t defined, uint32_t bits, struct value basis) {
    struct condition_flags *flags = &step->emulator->flags;
    uint32_t written = step->operation->flags_written | defined;
    if (basis.unknown)
        defined = 0;
    flags->bits = (flags->bits & ~written) | (bits & defined);
    flags->unknown = (flags->unknown | written) & ~defined;
    flags->guessed = (flags->guessed & ~written) | (basis.guessed ? defined : 0);
    flags->sources = basis.sources;
}

/* Conditions come in pairs, of which the second is the opposite of the first. */
static const uint32_t tested_flags[] = {
    OVERFLOW, CARRY, ZERO, CARRY | ZERO, SIGN, PARITY, SIGN | OVERFLOW, SIGN | OVERFLOW | ZERO};

bool x86_condition_is_unknown(const struct emulator *emulator, unsigned condition) {
    return emulator->flags.unknown & tested_flags[condition / 2];
}

struct value x86_condition(const struct emulator *emulator, unsigned condition) {
    const struct condition_flags *flags = &emulator->flags;
    uint32_t tested = tested_flags[condition / 2], set = flags->bits & tested;
    if ((set & SIGN) && (set & OVERFLOW))
        set &= ZERO;
    return (struct value){(set != 0) ^ (condition & 1), flags->sources, 0,
                          (flags->unknown | flags->guessed) & tested ? 1 : 0};
}

void x86_opaque(struct x86_step *step) {
    const struct x86_operation *operation = step->operation;
    struct emulator *emulator = step->emulator;
    uint64_t sources = step->sources[0] | step->sources[1];
    sources |= operation->flags_read ? emulator->flags.sources : 0;
    for (uint64_t left = operation->ignores_inputs ? 0 : operation->read; left; left &= left - 1)
        sources |= emulator->registers[__builtin_ctzll(left)].sources;
    for (uint64_t left = operation->common.written; left; left &= left - 1)
        emulator->registers[__builtin_ctzll(left)] = value_unknown(sources);
    for (unsigned i = 0; i < operation->place_count; i++)
        if (operation->places[i].flags & ACCESS_WRITES)
            overlay_forget(&emulator->memory, step->addresses[i], operation->places[i].size, sources);
    if (operation->flags_written)
        x86_set_flags(step, 0, 0, value_unknown(sources));
}

static bool is_stack_slot(const struct emulator *emulator, const struct address_form *form,
                          struct value address) {
    const struct arch *arch = emulator->arch;
    if (form->index != NO_REGISTER || form->is_hidden)
        return false;
    if (form->base != arch->frame_pointer)
        return form->base == arch->stack_pointer;
    uint64_t lowest = emulator->registers[arch->stack_pointer].bits - RED_ZONE;
    return (int64_t)form->offset < 0 && address.bits - lowest < LARGEST_FRAME;
}

static uint64_t element_count(const struct x86_step *step) {
    if (!step->operation->repeats || step->operation->common.is_opaque)
        return 1;
    struct value count = x86_get_register(step, X86_CX, step->operation->places[0].form.size);
    return count.unknown ? 1 : count.bits;
}

static enum outcome execute(struct emulator *emulator, const struct emulated_operation *common) {
    const struct x86_operation *operation = (const struct x86_operation *)common;
    struct x86_step step = {emulator, operation};
    for (uint8_t i = 0; i < X86_PLACES && i < operation->place_count; i++) {
        const struct x86_place *place = &operation->places[i];
        struct value address = step.addresses[i] = address_from(&place->form, emulator->registers);
        struct touch touch = {address,
                              &place->form,
                              element_count(&step),
                              place->size,
                              place->flags,
                              i,
                              is_stack_slot(emulator, &place->form, address)};
        if (touch.flags && touch.count)
            step.sources[i] = address.sources | emulator->on_touch(emulator->context, &touch);
    }
    if (operation->interpret)
        operation->interpret(&step);
    return step.outcome;
}

const struct instruction_set x86_instruction_set = {sizeof(struct x86_operation), 2, x86_decode_operation,
                                                    execute};
