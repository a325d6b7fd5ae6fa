/* Integer arithmetic. Flags that compilers do not use are left unknown. */
#include "machine/replay/x86.h"

enum { RESULT_FLAGS = ZERO | SIGN | PARITY, IF_CARRY = 2 };

static uint32_t result_flags(uint64_t bits, unsigned size) {
    return (bits & bits_of_size(size) ? 0 : ZERO) | (sign_extended(bits, size) < 0 ? SIGN : 0) |
           (__builtin_parity(bits & 0xff) ? 0 : PARITY);
}

static struct value sum(struct x86_step *step, struct value a, struct value b, struct value carry,
                        bool subtracts) {
    unsigned size = step->operation->size;
    uint64_t bits = subtracts ? a.bits - b.bits - carry.bits : a.bits + b.bits + carry.bits;
    uint64_t left = subtracts ? bits : a.bits, total = subtracts ? a.bits : bits;
    uint64_t carries = (left & b.bits) | ((left | b.bits) & ~total);
    uint64_t overflows = subtracts ? (a.bits ^ b.bits) & (a.bits ^ bits) : (a.bits ^ bits) & (b.bits ^ bits);
    struct value result = value_from(bits & bits_of_size(size), value_from(0, a, b), carry);
    x86_set_flags(step, step->operation->flags_written & STATUS_FLAGS,
                  result_flags(bits, size) | (sign_extended(carries, size) < 0 ? CARRY : 0) |
                      (sign_extended(overflows, size) < 0 ? OVERFLOW : 0),
                  result);
    return result;
}

static struct value input(const struct x86_step *step, unsigned operand) {
    return step->operation->ignores_inputs ? value_known(0) : x86_get(step, operand);
}

static void add_or_subtract(struct x86_step *step) {
    const struct value none = {0}, one = {1};
    struct value a = input(step, 0), carry = x86_condition(step->emulator, IF_CARRY), result;
    switch (step->operation->mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
        result = sum(step, a, input(step, 1), none, false);
        break;
    case ZYDIS_MNEMONIC_ADC:
        result = sum(step, a, input(step, 1), carry, false);
        break;
    case ZYDIS_MNEMONIC_SUB:
        result = sum(step, a, input(step, 1), none, true);
        break;
    case ZYDIS_MNEMONIC_SBB:
        result = sum(step, a, input(step, 1), carry, true);
        break;
    case ZYDIS_MNEMONIC_INC:
        result = sum(step, a, one, none, false);
        break;
    case ZYDIS_MNEMONIC_DEC:
        result = sum(step, a, one, none, true);
        break;
    case ZYDIS_MNEMONIC_NEG:
        result = sum(step, none, a, none, true);
        break;
    case ZYDIS_MNEMONIC_XADD:
        result = sum(step, a, input(step, 1), none, false);
        x86_put(step, 1, a);
        break;
    default:
        sum(step, a, input(step, 1), none, true);
        return;
    }
    x86_put(step, 0, result);
}

static void compare_and_exchange(struct x86_step *step) {
    unsigned size = step->operation->size;
    struct value found = x86_get(step, 0);
    struct value difference = sum(step, x86_get_register(step, X86_AX, size), found, value_known(0), true);
    if (!value_is_certain(difference))
        x86_opaque(step);
    else if (difference.bits)
        x86_put_register(step, X86_AX, size, found);
    else
        x86_put(step, 0, x86_get(step, 1));
}

static void logic(struct x86_step *step) {
    unsigned mnemonic = step->operation->mnemonic, first = mnemonic == ZYDIS_MNEMONIC_ANDN;
    struct value a = input(step, first), b = input(step, first + 1);
    uint64_t bits = mnemonic == ZYDIS_MNEMONIC_OR     ? a.bits | b.bits
                    : mnemonic == ZYDIS_MNEMONIC_XOR  ? a.bits ^ b.bits
                    : mnemonic == ZYDIS_MNEMONIC_ANDN ? ~a.bits & b.bits
                                                      : a.bits & b.bits;
    struct value result = value_from(bits, a, b);
    x86_set_flags(step, first ? STATUS_FLAGS & ~PARITY : STATUS_FLAGS,
                  result_flags(bits, step->operation->size), result);
    if (mnemonic != ZYDIS_MNEMONIC_TEST)
        x86_put(step, 0, result);
}

static void invert(struct x86_step *step) {
    struct value value = x86_get(step, 0);
    x86_put(step, 0, value_from(~value.bits, value, value));
}

static uint64_t shifted(unsigned mnemonic, uint64_t bits, unsigned count, unsigned size) {
    unsigned width = 8 * size, turn = count % width;
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHLX:
        return bits << count;
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SHRX:
        return bits >> count;
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SARX:
        return (uint64_t)(sign_extended(bits, size) >> count);
    case ZYDIS_MNEMONIC_ROL:
        return turn ? bits << turn | bits >> (width - turn) : bits;
    default:
        return turn ? bits >> turn | bits << (width - turn) : bits;
    }
}

static unsigned shift_count(struct value count, unsigned size) {
    return (unsigned)count.bits & (size == 8 ? 63U : 31U);
}

static void shift(struct x86_step *step) {
    const struct x86_operation *operation = step->operation;
    unsigned size = operation->size, mnemonic = operation->mnemonic, first = !operation->flags_written;
    struct value value = x86_get(step, first), by = value_part(x86_get(step, first + 1), 0, 1);
    unsigned count = shift_count(by, size);
    struct value result = value_from(shifted(mnemonic, value.bits, count, size), value, by);
    x86_put(step, 0, result);
    if (!operation->flags_written || (!count && value_is_certain(by)))
        return;
    if (!count || count >= 8 * size || mnemonic == ZYDIS_MNEMONIC_ROL || mnemonic == ZYDIS_MNEMONIC_ROR) {
        x86_set_flags(step, 0, 0, result);
        return;
    }
    uint64_t last_out = value.bits >> (mnemonic == ZYDIS_MNEMONIC_SHL ? 8 * size - count : count - 1) & 1;
    x86_set_flags(step, RESULT_FLAGS | CARRY, result_flags(result.bits, size) | (last_out ? CARRY : 0),
                  result);
}

static void shift_double(struct x86_step *step) {
    unsigned size = step->operation->size;
    struct value value = x86_get(step, 0), fill = x86_get(step, 1), by = x86_get(step, 2);
    unsigned count = shift_count(by, size), rest = 8 * size - count;
    if (!count || size < 4) {
        x86_opaque(step);
        return;
    }
    uint64_t bits = step->operation->mnemonic == ZYDIS_MNEMONIC_SHLD
                        ? value.bits << count | fill.bits >> rest
                        : value.bits >> count | fill.bits << rest;
    struct value result = value_from(bits, value_from(0, value, fill), by);
    x86_put(step, 0, result);
    x86_set_flags(step, RESULT_FLAGS, result_flags(bits, size), result);
}

/* AH and AL, or DX and AX at any greater size. */
static void put_halves(struct x86_step *step, uint64_t high, uint64_t low, struct value basis) {
    unsigned size = step->operation->size;
    if (size == 1) {
        x86_put_register(step, X86_AX, 2, value_from(high << 8 | (low & 0xff), basis, basis));
        return;
    }
    x86_put_register(step, X86_AX, size, value_from(low, basis, basis));
    x86_put_register(step, X86_DX, size, value_from(high, basis, basis));
}

static void multiply(struct x86_step *step) {
    const struct x86_operation *operation = step->operation;
    unsigned size = operation->size, count = operation->visible_count;
    bool is_signed = operation->mnemonic == ZYDIS_MNEMONIC_IMUL;
    bool is_flagless = operation->mnemonic == ZYDIS_MNEMONIC_MULX;
    struct value b = x86_get(step, count - 1);
    struct value a = is_flagless  ? x86_get_register(step, X86_DX, size)
                     : count == 1 ? x86_get_register(step, X86_AX, size)
                                  : x86_get(step, count - 2);
    __uint128_t product =
        is_signed ? (__uint128_t)((__int128_t)sign_extended(a.bits, size) * sign_extended(b.bits, size))
                  : (__uint128_t)a.bits * b.bits;
    uint64_t low = (uint64_t)product, high = (uint64_t)(product >> 8 * size);
    struct value basis = value_from(0, a, b);
    if (is_flagless) {
        x86_put(step, 1, value_from(low, a, b));
        x86_put(step, 0, value_from(high, a, b));
        return;
    }
    if (count == 1)
        put_halves(step, high, low, basis);
    else
        x86_put(step, 0, value_from(low, a, b));
    bool fits = is_signed ? (__int128_t)product == sign_extended(low, size) : !high;
    x86_set_flags(step, CARRY | OVERFLOW, fits ? 0 : CARRY | OVERFLOW, basis);
}

static void divide(struct x86_step *step) {
    unsigned size = step->operation->size;
    struct value divisor = x86_get(step, 0), low = x86_get_register(step, X86_AX, size);
    struct value high = size == 1 ? value_part(x86_get_register(step, X86_AX, 2), 1, 1)
                                  : x86_get_register(step, X86_DX, size);
    struct value basis = value_from(0, value_from(0, low, high), divisor);
    bool is_signed = step->operation->mnemonic == ZYDIS_MNEMONIC_IDIV;
    bool is_negative = is_signed && sign_extended(high.bits, size) < 0;
    bool is_by_negative = is_signed && sign_extended(divisor.bits, size) < 0;
    __uint128_t upper = is_negative ? (__uint128_t)sign_extended(high.bits, size) : high.bits;
    __uint128_t dividend = upper << 8 * size | low.bits, magnitude = is_negative ? -dividend : dividend;
    uint64_t by = is_by_negative ? -(uint64_t)sign_extended(divisor.bits, size) : divisor.bits;
    bool flips = is_negative != is_by_negative;
    uint64_t largest = is_signed ? bits_of_size(size) / 2 + flips : bits_of_size(size);
    x86_set_flags(step, 0, 0, basis);
    if (!by || magnitude / by > largest) {
        if (value_is_certain(basis))
            step->outcome = OUTCOME_ENDED;
        put_halves(step, 0, 0, value_unknown(basis.sources));
        return;
    }
    uint64_t quotient = (uint64_t)(magnitude / by), remainder = (uint64_t)(magnitude % by);
    put_halves(step, is_negative ? -remainder : remainder, flips ? -quotient : quotient, basis);
}

static void count_bits(struct x86_step *step) {
    unsigned width = 8U * step->operation->size, mnemonic = step->operation->mnemonic;
    struct value value = x86_get(step, 1);
    bool scans = mnemonic == ZYDIS_MNEMONIC_BSF || mnemonic == ZYDIS_MNEMONIC_BSR;
    unsigned count = width;
    if (mnemonic == ZYDIS_MNEMONIC_POPCNT)
        count = (unsigned)__builtin_popcountll(value.bits);
    else if (value.bits && (mnemonic == ZYDIS_MNEMONIC_BSF || mnemonic == ZYDIS_MNEMONIC_TZCNT))
        count = (unsigned)__builtin_ctzll(value.bits);
    else if (value.bits)
        count = scans ? 63 - (unsigned)__builtin_clzll(value.bits)
                      : (unsigned)__builtin_clzll(value.bits) + width - 64;
    if (scans && !value.bits)
        x86_opaque(step);
    else
        x86_put(step, 0, value_from(count, value, value));
    if (scans || mnemonic == ZYDIS_MNEMONIC_POPCNT)
        x86_set_flags(step, ZERO, value.bits ? 0 : ZERO, value);
    else
        x86_set_flags(step, ZERO | CARRY, (count ? 0 : ZERO) | (value.bits ? 0 : CARRY), value);
}

static void test_bit(struct x86_step *step) {
    struct value value = x86_get(step, 0), position = x86_get(step, 1);
    uint64_t bit = (uint64_t)1 << (position.bits & (8U * step->operation->size - 1));
    x86_set_flags(step, CARRY, value.bits & bit ? CARRY : 0, value_from(0, value, position));
    switch (step->operation->mnemonic) {
    case ZYDIS_MNEMONIC_BTS:
        x86_put(step, 0, value_from(value.bits | bit, value, position));
        break;
    case ZYDIS_MNEMONIC_BTR:
        x86_put(step, 0, value_from(value.bits & ~bit, value, position));
        break;
    case ZYDIS_MNEMONIC_BTC:
        x86_put(step, 0, value_from(value.bits ^ bit, value, position));
        break;
    default:
        break;
    }
}

static uint64_t low_bits(uint64_t bits, uint64_t count) {
    return count < 64 ? bits & (((uint64_t)1 << count) - 1) : bits;
}

static uint64_t moved_by_mask(uint64_t bits, uint64_t mask, bool deposits) {
    uint64_t result = 0;
    for (uint64_t packed = 1; mask; mask &= mask - 1, packed <<= 1) {
        uint64_t spread = mask & -mask;
        if (bits & (deposits ? packed : spread))
            result |= deposits ? spread : packed;
    }
    return result;
}

static void manipulate_bits(struct x86_step *step) {
    struct value a = x86_get(step, 1), b = step->operation->visible_count > 2 ? x86_get(step, 2) : a;
    uint64_t bits, start = b.bits & 0xff;
    switch (step->operation->mnemonic) {
    case ZYDIS_MNEMONIC_BLSI:
        bits = a.bits & -a.bits;
        break;
    case ZYDIS_MNEMONIC_BLSR:
        bits = a.bits & (a.bits - 1);
        break;
    case ZYDIS_MNEMONIC_BLSMSK:
        bits = a.bits ^ (a.bits - 1);
        break;
    case ZYDIS_MNEMONIC_BZHI:
        bits = low_bits(a.bits, start);
        break;
    case ZYDIS_MNEMONIC_BEXTR:
        bits = start < 64 ? low_bits(a.bits >> start, b.bits >> 8 & 0xff) : 0;
        break;
    default:
        bits = moved_by_mask(a.bits, b.bits, step->operation->mnemonic == ZYDIS_MNEMONIC_PDEP);
        break;
    }
    struct value result = value_from(bits, a, b);
    x86_put(step, 0, result);
    if (step->operation->flags_written)
        x86_set_flags(step, ZERO, result_flags(bits, step->operation->size), result);
}

x86_handler *x86_arithmetic_handler(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_XADD:
    case ZYDIS_MNEMONIC_CMP:
        return add_or_subtract;
    case ZYDIS_MNEMONIC_CMPXCHG:
        return compare_and_exchange;
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_ANDN:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
        return logic;
    case ZYDIS_MNEMONIC_NOT:
        return invert;
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_ROL:
    case ZYDIS_MNEMONIC_ROR:
    case ZYDIS_MNEMONIC_SHLX:
    case ZYDIS_MNEMONIC_SHRX:
    case ZYDIS_MNEMONIC_SARX:
    case ZYDIS_MNEMONIC_RORX:
        return shift;
    case ZYDIS_MNEMONIC_SHLD:
    case ZYDIS_MNEMONIC_SHRD:
        return shift_double;
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_MULX:
        return multiply;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        return divide;
    case ZYDIS_MNEMONIC_BSF:
    case ZYDIS_MNEMONIC_BSR:
    case ZYDIS_MNEMONIC_TZCNT:
    case ZYDIS_MNEMONIC_LZCNT:
    case ZYDIS_MNEMONIC_POPCNT:
        return count_bits;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTS:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTC:
        return test_bit;
    case ZYDIS_MNEMONIC_BLSI:
    case ZYDIS_MNEMONIC_BLSR:
    case ZYDIS_MNEMONIC_BLSMSK:
    case ZYDIS_MNEMONIC_BZHI:
    case ZYDIS_MNEMONIC_BEXTR:
    case ZYDIS_MNEMONIC_PDEP:
    case ZYDIS_MNEMONIC_PEXT:
        return manipulate_bits;
    default:
        return NULL;
    }
}
