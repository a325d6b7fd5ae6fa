/* Buckets for durations: 32 for each doubling, so each is at most 3% wide. Their numbers are stored in
 * captures. */
#pragma once
#include <stdint.h>

enum { BUCKETS_PER_DOUBLING = 32, BUCKET_COUNT = 60 * BUCKETS_PER_DOUBLING };

static inline uint32_t bucket_of(uint64_t value) {
    int shift = 58 - __builtin_clzll(value | BUCKETS_PER_DOUBLING);
    return (uint32_t)(shift * BUCKETS_PER_DOUBLING) + (uint32_t)(value >> shift);
}

static inline uint64_t bucket_middle(uint32_t bucket) {
    uint32_t shift = bucket < BUCKETS_PER_DOUBLING ? 0 : bucket / BUCKETS_PER_DOUBLING - 1;
    return ((uint64_t)(bucket - shift * BUCKETS_PER_DOUBLING) << shift) + ((uint64_t)1 << shift) / 2;
}
