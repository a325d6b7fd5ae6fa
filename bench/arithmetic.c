/* Fixed work that touches no memory, so that any slowdown is the profiler's. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void) {
    double start = seconds_now();
    for (uint32_t left = 400000000, value = 1; left; left--, value = value * 69069 + 1)
        __asm__ volatile("" : "+r"(value));
    printf("seconds: %.4f\n", seconds_now() - start);
    return 0;
}
