/* Up to eight bytes as a replay knows them. Unknown bytes are zero. */
#pragma once
#include "base/memory.h"

enum { ALL_BYTES = 0xff };

struct value {
    uint64_t bits;
    uint64_t sources;         /* a bit for each load that it was computed from; see emulator.on_touch */
    uint8_t unknown, guessed; /* a bit for each byte */
};

static inline uint64_t bits_of_size(unsigned size) {
    return size >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * size) - 1;
}

static inline uint8_t bytes_of_size(unsigned size) {
    return (uint8_t)((1U << size) - 1);
}

static inline int64_t sign_extended(uint64_t bits, unsigned size) {
    unsigned spare = 64 - 8 * size;
    return (int64_t)(bits << spare) >> spare;
}

static inline struct value value_known(uint64_t bits) {
    return (struct value){bits};
}

static inline struct value value_unknown(uint64_t sources) {
    return (struct value){0, sources, ALL_BYTES};
}

static inline bool value_is_certain(struct value value) {
    return !(value.unknown | value.guessed);
}

/* A result that is no surer than its two inputs. */
static inline struct value value_from(uint64_t bits, struct value a, struct value b) {
    if (a.unknown | b.unknown)
        return value_unknown(a.sources | b.sources);
    return (struct value){bits, a.sources | b.sources, 0, a.guessed | b.guessed ? ALL_BYTES : 0};
}

/* `size` bytes from byte `at` on, extended with zeroes. */
static inline struct value value_part(struct value whole, unsigned at, unsigned size) {
    uint8_t bytes = bytes_of_size(size);
    return (struct value){whole.bits >> 8 * at & bits_of_size(size), whole.sources,
                          (uint8_t)(whole.unknown >> at & bytes), (uint8_t)(whole.guessed >> at & bytes)};
}

/* The sources become those of the part, since the rest is seldom used again. */
static inline void value_set_part(struct value *whole, unsigned at, unsigned size, struct value part) {
    unsigned bytes = (unsigned)bytes_of_size(size) << at;
    uint64_t bits = bits_of_size(size) << 8 * at;
    whole->bits = (whole->bits & ~bits) | (part.bits << 8 * at & bits);
    whole->sources = part.sources;
    whole->unknown = (uint8_t)((whole->unknown & ~bytes) | ((unsigned)part.unknown << at & bytes));
    whole->guessed = (uint8_t)((whole->guessed & ~bytes) | ((unsigned)part.guessed << at & bytes));
}
