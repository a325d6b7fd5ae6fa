#include "machine/replay/aarch64.h"

static unsigned size_of(uint32_t word) {
    return word >> 31 ? 8 : 4;
}

static uint64_t ones(unsigned count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static uint64_t rotated(uint64_t bits, unsigned by, unsigned width) {
    return by ? (bits >> by | bits << (width - by)) & ones(width) : bits;
}

static uint64_t shifted(uint64_t bits, uint32_t how, uint64_t amount, unsigned size) {
    unsigned by = (unsigned)(amount % (8 * (uint64_t)size));
    return bits_of_size(size) & (how == 0   ? bits << by
                                 : how == 1 ? bits >> by
                                 : how == 2 ? (uint64_t)(sign_extended(bits, size) >> by)
                                            : rotated(bits, by, 8 * size));
}

struct value a64_extended(struct value value, uint32_t how, uint32_t shift) {
    unsigned size = 1U << (how & 3);
    struct value part = value_part(value, 0, size);
    return value_from((how & 4 ? (uint64_t)sign_extended(part.bits, size) : part.bits) << shift, part, part);
}

struct value a64_condition(const struct emulator *emulator, uint32_t condition) {
    const struct condition_flags *flags = &emulator->flags;
    bool zero = flags->bits & A64_ZERO, carry = flags->bits & A64_CARRY,
         negative = flags->bits & A64_NEGATIVE, overflow = flags->bits & A64_OVERFLOW;
    const bool holds[] = {
        zero, carry, negative, overflow, carry && !zero, negative == overflow, negative == overflow && !zero};
    return condition >= ARM_ALWAYS ? value_known(1)
                                   : (struct value){holds[condition / 2] ^ (condition & 1), flags->sources, 0,
                                                    flags->unknown | flags->guessed ? 1 : 0};
}

static void set_flags(struct emulator *emulator, struct value result, unsigned size, uint32_t more) {
    uint32_t bits =
        more | (sign_extended(result.bits, size) < 0 ? A64_NEGATIVE : 0) | (result.bits ? 0 : A64_ZERO);
    emulator->flags = (struct condition_flags){result.unknown ? 0 : bits, result.unknown ? A64_FLAGS : 0,
                                               result.guessed ? A64_FLAGS : 0, result.sources};
}

/* Bit 30 makes it a difference, and bit 29 has it set the flags. */
static struct value add(struct emulator *emulator, uint32_t word, struct value left, struct value right) {
    unsigned size = size_of(word);
    uint64_t all = bits_of_size(size), subtracts = field(word, 30, 1), one = left.bits & all,
             other = (subtracts ? ~right.bits : right.bits) & all;
    struct value sum = value_from((one + other + subtracts) & all, value_part(left, 0, size), right);
    if (field(word, 29, 1))
        set_flags(emulator, sum, size,
                  (sum.bits < one || (subtracts && sum.bits == one) ? A64_CARRY : 0) |
                      (sign_extended((one ^ sum.bits) & (other ^ sum.bits), size) < 0 ? A64_OVERFLOW : 0));
    return sum;
}

static struct value combine(struct emulator *emulator, uint32_t word, struct value right) {
    struct value left = a64_get(emulator, field(word, 5, 5), size_of(word));
    uint32_t code = field(word, 29, 2);
    struct value result = value_from(bits_of_size(size_of(word)) & (code == 1   ? left.bits | right.bits
                                                                    : code == 2 ? left.bits ^ right.bits
                                                                                : left.bits & right.bits),
                                     left, right);
    if (code == 3)
        set_flags(emulator, result, size_of(word), 0);
    return result;
}

static uint64_t pattern_of(uint32_t word) {
    uint32_t marks = field(word, 22, 1) << 6 | (~field(word, 10, 6) & 0x3f),
             width = marks ? 1U << (31 - __builtin_clz(marks)) : 64;
    uint64_t pattern = rotated(ones(field(word, 10, 6) % width + 1), field(word, 16, 6) % width, width);
    for (; width < 64; width *= 2)
        pattern |= pattern << width;
    return pattern;
}

static struct value move_field(struct emulator *emulator, uint32_t word) {
    unsigned width = 8 * size_of(word), turn = field(word, 16, 6) % width, top = field(word, 10, 6) % width,
             code = field(word, 29, 2);
    struct value from = a64_get(emulator, field(word, 5, 5), width / 8),
                 old = code == 1 ? a64_get(emulator, field(word, 0, 5), width / 8) : value_known(0);
    unsigned length = top >= turn ? top - turn + 1 : top + 1, place = top >= turn ? 0 : width - turn;
    uint64_t mask = ones(length) << place,
             bits = (old.bits & ~mask) | (rotated(from.bits, turn, width) & mask);
    return value_from(code == 0 && from.bits >> top & 1 ? bits | ~ones(place + length) : bits, from, old);
}

static struct value move_wide(struct emulator *emulator, uint32_t word) {
    unsigned place = 16 * field(word, 21, 2);
    uint64_t part = (uint64_t)field(word, 5, 16) << place;
    struct value old = a64_get(emulator, field(word, 0, 5), size_of(word));
    return field(word, 29, 2) == 3 ? value_from((old.bits & ~((uint64_t)0xffff << place)) | part, old, old)
                                   : value_known(field(word, 30, 1) ? part : ~part);
}

static struct value extract(struct emulator *emulator, uint32_t word) {
    unsigned size = size_of(word), by = field(word, 10, 6) % (8 * size);
    struct value high = a64_get(emulator, field(word, 5, 5), size),
                 low = a64_get(emulator, field(word, 16, 5), size);
    return value_from(by ? low.bits >> by | high.bits << (8 * size - by) : low.bits, high, low);
}

static void put_result(struct emulator *emulator, uint32_t word, struct value result, bool may_be_sp) {
    if (may_be_sp)
        emulator->registers[field(word, 0, 5)] = value_part(result, 0, size_of(word));
    else
        a64_put(emulator, field(word, 0, 5), size_of(word), result);
}

void a64_with_constant(struct emulator *emulator, uint32_t word, uint64_t address) {
    uint64_t distance = (uint64_t)(4 * (int64_t)signed_field(word, 5, 19)) | field(word, 29, 2);
    uint32_t group = field(word, 23, 3);
    if (group < 2)
        a64_put(
            emulator, field(word, 0, 5), 8,
            value_known(word >> 31 ? (address & ~(uint64_t)0xfff) + (distance << 12) : address + distance));
    else if (group == 2)
        put_result(emulator, word,
                   add(emulator, word, emulator->registers[field(word, 5, 5)],
                       value_known(field(word, 10, 12) << 12 * field(word, 22, 1))),
                   !field(word, 29, 1));
    else if (group == 4)
        put_result(emulator, word, combine(emulator, word, value_known(pattern_of(word))),
                   field(word, 29, 2) != 3);
    else
        put_result(emulator, word,
                   group == 3 ? value_unknown(0)
                              : (group == 5   ? move_wide
                                 : group == 6 ? move_field
                                              : extract)(emulator, word),
                   false);
}

static void compare_if(struct emulator *emulator, uint32_t word, struct value left, struct value right) {
    struct value holds = a64_condition(emulator, field(word, 12, 4));
    uint32_t was_unknown = emulator->flags.unknown;
    if (holds.bits)
        add(emulator, word, left, field(word, 11, 1) ? value_known(field(word, 16, 5)) : right);
    else
        emulator->flags.bits = field(word, 0, 4);
    emulator->flags.guessed |= holds.guessed ? A64_FLAGS : 0;
    emulator->flags.unknown |= was_unknown;
    emulator->flags.sources |= holds.sources;
}

static struct value choose(const struct emulator *emulator, uint32_t word, struct value left,
                           struct value right) {
    struct value holds = a64_condition(emulator, field(word, 12, 4));
    struct value chosen =
        holds.bits
            ? left
            : value_from((field(word, 30, 1) ? ~right.bits : right.bits) + field(word, 10, 1), right, right);
    return value_from(chosen.bits, chosen, holds);
}

static struct value divide_or_shift(uint32_t word, struct value left, struct value right) {
    unsigned size = size_of(word), code = field(word, 10, 6);
    int64_t dividend = sign_extended(left.bits, size), divisor = sign_extended(right.bits, size);
    if (field(word, 30, 1) || (code >> 1 != 1 && code >> 2 != 2))
        return value_unknown(left.sources | (field(word, 30, 1) ? 0 : right.sources));
    return value_from(code >> 2 == 2  ? shifted(left.bits, code & 3, right.bits, size)
                      : !divisor      ? 0
                      : code == 2     ? left.bits / right.bits
                      : divisor == -1 ? -left.bits
                                      : (uint64_t)(dividend / divisor),
                      left, right);
}

static uint64_t high_product(uint64_t one, uint64_t other, bool is_signed) {
    uint64_t low = (uint32_t)one * (uint64_t)(uint32_t)other,
             cross = (one >> 32) * (uint32_t)other + (low >> 32),
             second = (uint32_t)one * (other >> 32) + (uint32_t)cross;
    uint64_t high = (one >> 32) * (other >> 32) + (cross >> 32) + (second >> 32);
    return high - (is_signed && one >> 63 ? other : 0) - (is_signed && other >> 63 ? one : 0);
}

static struct value multiply(const struct emulator *emulator, uint32_t word, struct value left,
                             struct value right) {
    enum { UXTW = 2, SXTW = 6 };
    struct value base = a64_get(emulator, field(word, 10, 5), size_of(word));
    if (field(word, 22, 1))
        return value_from(high_product(left.bits, right.bits, !field(word, 23, 1)), left, right);
    if (field(word, 21, 1)) {
        left = a64_extended(left, field(word, 23, 1) ? UXTW : SXTW, 0);
        right = a64_extended(right, field(word, 23, 1) ? UXTW : SXTW, 0);
    }
    struct value product = value_from(left.bits * right.bits, left, right);
    return value_from(field(word, 15, 1) ? base.bits - product.bits : base.bits + product.bits, base,
                      product);
}

void a64_with_registers(struct emulator *emulator, uint32_t word) {
    unsigned size = size_of(word), group = field(word, 21, 8);
    struct value left = a64_get(emulator, field(word, 5, 5), size),
                 right = a64_get(emulator, field(word, 16, 5), size);
    struct value moved =
        value_from(shifted(right.bits, field(word, 22, 2), field(word, 10, 6), size), right, right);
    if (group >> 3 == 0x0a) {
        put_result(emulator, word,
                   combine(emulator, word, value_from(group & 1 ? ~moved.bits : moved.bits, moved, moved)),
                   false);
    } else if (group >> 3 == 0x0b && group & 1) {
        put_result(emulator, word,
                   add(emulator, word, emulator->registers[field(word, 5, 5)],
                       a64_extended(right, field(word, 13, 3), field(word, 10, 3))),
                   !field(word, 29, 1));
    } else if (group == 0xd2) {
        compare_if(emulator, word, left, right);
    } else {
        struct value result = group >> 3 == 0x0b   ? add(emulator, word, left, moved)
                              : group == 0xd4      ? choose(emulator, word, left, right)
                              : group == 0xd6      ? divide_or_shift(word, left, right)
                              : group >> 3 == 0x1b ? multiply(emulator, word, left, right)
                                                   : value_unknown(left.sources | right.sources);
        if (group == 0xd0 && field(word, 29, 1))
            set_flags(emulator, result, size, 0);
        put_result(emulator, word, result, false);
    }
}
