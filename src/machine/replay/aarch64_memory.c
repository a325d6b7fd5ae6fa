#include "machine/replay/aarch64.h"

enum { FRAME_POINTER = 29, LARGEST_FRAME = 1 << 20 };

struct transfer {
    struct address_form form;
    struct value address;
    uint32_t registers[4];
    unsigned count, size; /* of registers, and the bytes of each */
    unsigned signed_into; /* the size of the register, if the number is extended by its sign */
    uint8_t flags;
    bool is_vector;
};

static void carry_out(struct emulator *emulator, const struct transfer *transfer) {
    const struct address_form *form = &transfer->form;
    bool is_in_frame =
        form->base == A64_SP || (form->base == FRAME_POINTER &&
                                 transfer->address.bits - emulator->registers[A64_SP].bits < LARGEST_FRAME);
    struct touch touch = {transfer->address,
                          form,
                          1,
                          (uint16_t)(transfer->count * transfer->size),
                          transfer->flags,
                          0,
                          is_in_frame && form->index == NO_REGISTER};
    uint64_t sources = transfer->address.sources | emulator->on_touch(emulator->context, &touch);
    for (unsigned i = 0; i < transfer->count; i++) {
        struct value at = value_from(transfer->address.bits + (uint64_t)i * transfer->size, transfer->address,
                                     transfer->address);
        uint32_t number = transfer->registers[i];
        if (transfer->is_vector && transfer->flags & ACCESS_READS) {
            *a64_vector(emulator, number) = value_unknown(sources);
        } else if (transfer->is_vector) {
            overlay_forget(&emulator->memory, at, transfer->size, a64_vector(emulator, number)->sources);
        } else if (transfer->flags & ACCESS_READS) {
            struct value value = overlay_read(&emulator->memory, at, transfer->size);
            value.sources |= sources;
            a64_put(emulator, number, transfer->signed_into ? transfer->signed_into : 8,
                    transfer->signed_into
                        ? value_from((uint64_t)sign_extended(value.bits, transfer->size), value, value)
                        : value);
            if (transfer->flags & ACCESS_WRITES)
                overlay_forget(&emulator->memory, at, transfer->size, sources);
        } else {
            overlay_write(&emulator->memory, at, transfer->size, a64_get(emulator, number, transfer->size));
        }
    }
}

static struct transfer transfer_of(uint32_t word, unsigned size, bool loads) {
    return (struct transfer){{.base = (uint8_t)field(word, 5, 5), NO_REGISTER, 1, 8},
                             .registers = {field(word, 0, 5), field(word, 10, 5)},
                             1,
                             size,
                             .flags = loads ? ACCESS_READS : ACCESS_WRITES,
                             field(word, 26, 1)};
}

/* `step` is added to the base afterwards. */
static void at_offset(struct emulator *emulator, struct transfer *transfer, int64_t offset,
                      struct value step) {
    struct value *base = &emulator->registers[transfer->form.base],
                 after = value_from(base->bits + step.bits, *base, step);
    transfer->form.offset = (uint64_t)offset;
    transfer->address = address_from(&transfer->form, emulator->registers);
    carry_out(emulator, transfer);
    if (step.bits || step.unknown)
        *base = after;
}

static void transfer_one(struct emulator *emulator, uint32_t word) {
    unsigned code = field(word, 22, 2), form = field(word, 10, 2),
             scale = field(word, 26, 1) && code & 2 ? 4 : word >> 30;
    struct transfer transfer = transfer_of(word, 1U << scale, field(word, 26, 1) ? code & 1 : code);
    int64_t distance = signed_field(word, 12, 9);
    transfer.signed_into = transfer.is_vector || code < 2 ? 0 : code == 2 ? 8 : 4;
    if (field(word, 21, 1) && !field(word, 24, 1) && !form) {
        transfer.flags =
            ACCESS_READS |
            (field(word, 12, 4) == 12 ? 0 : ACCESS_WRITES | ACCESS_ATOMIC); /* ldapr only reads */
        transfer.signed_into = 0;
        at_offset(emulator, &transfer, 0, value_known(0));
    } else if (scale == 3 && transfer.signed_into) {
        return; /* a prefetch */
    } else if (field(word, 24, 1)) {
        at_offset(emulator, &transfer, field(word, 10, 12) << scale, value_known(0));
    } else if (!field(word, 21, 1)) {
        at_offset(emulator, &transfer, form == 1 ? 0 : distance,
                  value_known(form & 1 ? (uint64_t)distance : 0));
    } else {
        unsigned shift = field(word, 12, 1) ? scale : 0;
        struct value base = emulator->registers[transfer.form.base],
                     index =
                         a64_extended(a64_get(emulator, field(word, 16, 5), 8), field(word, 13, 3), shift);
        transfer.form.index = field(word, 16, 5) == A64_SP ? NO_REGISTER : (uint8_t)field(word, 16, 5);
        transfer.form.scale = (uint8_t)(1U << shift);
        transfer.address = value_from(base.bits + index.bits, base, index);
        carry_out(emulator, &transfer);
    }
}

static void transfer_pair(struct emulator *emulator, uint32_t word) {
    struct transfer transfer =
        transfer_of(word, 4U << (field(word, 26, 1) ? word >> 30 : word >> 31), field(word, 22, 1));
    int64_t distance = signed_field(word, 15, 7) * (int64_t)transfer.size;
    transfer.count = 2;
    transfer.signed_into = !transfer.is_vector && word >> 30 == 1 ? 8 : 0;
    at_offset(emulator, &transfer, field(word, 23, 2) == 1 ? 0 : distance,
              value_known(field(word, 23, 1) ? (uint64_t)distance : 0));
}

/* ld1 to ld4 and their stores: whole registers, or one lane of each. */
static void transfer_structures(struct emulator *emulator, uint32_t word) {
    static const uint8_t counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    unsigned code = field(word, 14, 2),
             lane = code == 3   ? field(word, 10, 2)
                    : code == 2 ? 2 + field(word, 10, 1)
                                : code,
             stepper = field(word, 16, 5);
    struct transfer transfer =
        transfer_of(word, field(word, 24, 1) ? 1U << lane : 8U << field(word, 30, 1), field(word, 22, 1));
    transfer.count = field(word, 24, 1) ? (field(word, 13, 1) << 1 | field(word, 21, 1)) + 1
                                        : GREATER(counts[field(word, 12, 4)], 1U);
    for (uint32_t i = 0; i < COUNT_OF(transfer.registers); i++)
        transfer.registers[i] = field(word, 0, 5) + i;
    at_offset(emulator, &transfer, 0,
              !field(word, 23, 1) ? value_known(0)
              : stepper == A64_SP ? value_known((uint64_t)transfer.count * transfer.size)
                                  : emulator->registers[stepper]);
}

/* An exclusive store is taken to succeed. */
static void transfer_in_order(struct emulator *emulator, uint32_t word) {
    bool is_exclusive = !field(word, 23, 1), swaps = field(word, 21, 1) && (!is_exclusive || !(word >> 31));
    struct transfer transfer = transfer_of(word, 1U << (word >> 30), swaps || field(word, 22, 1));
    transfer.flags |= swaps ? ACCESS_WRITES | ACCESS_ATOMIC : is_exclusive ? ACCESS_ATOMIC : 0;
    transfer.registers[0] = field(word, swaps ? 16 : 0, 5);
    transfer.count += field(word, 21, 1) && !swaps;
    at_offset(emulator, &transfer, 0, value_known(0));
    if (is_exclusive && !(transfer.flags & ACCESS_READS))
        a64_put(emulator, field(word, 16, 5), 4, value_known(0));
}

static void load_constant(struct emulator *emulator, uint32_t word, uint64_t address) {
    struct transfer transfer =
        transfer_of(word, field(word, 26, 1) ? 4U << (word >> 30) : 4U << field(word, 30, 1), true);
    transfer.form.base = NO_REGISTER;
    transfer.address =
        value_known(transfer.form.offset = address + (uint64_t)(4 * (int64_t)signed_field(word, 5, 19)));
    transfer.signed_into = word >> 31 ? 8 : 0;
    if (word >> 30 != 3)
        carry_out(emulator, &transfer);
}

void a64_load_or_store(struct emulator *emulator, uint32_t word, uint64_t address) {
    uint32_t group = field(word, 28, 2);
    if (group > 1)
        (group == 3 ? transfer_one : transfer_pair)(emulator, word);
    else if (!group)
        (field(word, 26, 1) ? transfer_structures : transfer_in_order)(emulator, word);
    else if (!field(word, 24, 1))
        load_constant(emulator, word, address);
    else if (field(word, 22, 2))
        a64_put(emulator, field(word, 0, 5), 8, value_unknown(0));
}
