/* All times are nanoseconds on CLOCK_MONOTONIC, unless a name says otherwise. */
#pragma once
#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

static inline uint64_t timespec_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline struct timespec ns_timespec(uint64_t ns) {
    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return timespec_ns(time);
}

static inline uint64_t now_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static inline double ns_seconds(uint64_t ns) {
    return (double)ns / 1e9;
}

/* The time from `start` to `end`; 0 if `end` comes first. */
static inline uint64_t elapsed_ns(uint64_t start, uint64_t end) {
    return end > start ? end - start : 0;
}
