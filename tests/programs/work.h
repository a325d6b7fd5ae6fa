/* Work that times itself, so that a test can hold whyslow's answer against the truth. */
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define INLINE static inline __attribute__((always_inline))
/* After a call, keeps it from becoming a jump. */
#define STAY() __asm__ volatile("" ::: "memory")

#ifdef _WIN32
#include <windows.h>

/* Wine's CPU times move in steps, so this is wall time. */
INLINE double thread_seconds(void) {
    LARGE_INTEGER count, frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return (double)count.QuadPart / (double)frequency.QuadPart;
}
#else
INLINE double seconds_by(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

INLINE double thread_seconds(void) {
    return seconds_by(CLOCK_THREAD_CPUTIME_ID);
}
#endif

/* About a nanosecond a step. It is a macro so that the time is its user's own. */
#define CRUNCH(steps)                                                                                        \
    for (uint32_t left_ = (steps), value_ = 1; left_; left_--, value_ = value_ * 69069 + 1)                  \
    __asm__ volatile("" : "+r"(value_))

#define WORK(seconds)                                                                                        \
    for (double until_ = thread_seconds() + (seconds); thread_seconds() < until_;)                           \
    CRUNCH(200000)

INLINE void tell_truth(const char *function, double seconds) {
    printf("truth %s %.6f\n", function, seconds);
    fflush(stdout);
}

#define TIMED(function, ...)                                                                                 \
    do {                                                                                                     \
        double start_ = thread_seconds();                                                                    \
        function(__VA_ARGS__);                                                                               \
        tell_truth(#function, thread_seconds() - start_);                                                    \
    } while (0)

#define SCENE(name) static void name(char **arguments __attribute__((unused)))

struct scene {
    const char *name;
    void (*play)(char **arguments);
};

/* Plays the scene that the first argument names. `scenes` ends with an empty one. */
INLINE int play_scene(const struct scene *scenes, int count, char **words) {
    for (; count > 1 && scenes->name; scenes++) {
        if (!strcmp(scenes->name, words[1])) {
            scenes->play(words + 2);
            return 0;
        }
    }
    return 2;
}
