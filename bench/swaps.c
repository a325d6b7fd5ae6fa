/* swaps MEGABYTES brightens that many megabytes of frames, in several passes over all of them. Built with
 * -DFIXED, it takes one part through all the passes before it loads the next, and gets the same answer. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { WORDS_A_MEGABYTE = (1 << 20) / sizeof(uint64_t), PASSES = 3 };

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

__attribute__((noinline)) static void load(uint64_t *words, size_t first, size_t count) {
    for (size_t i = 0; i < count; i++)
        words[i] = first + i;
}

__attribute__((noinline)) static uint64_t brighten(uint64_t *words, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += words[i] += words[i] / 8;
    return sum;
}

int main(int argc, char **argv) {
    size_t total = argc == 2 ? strtoul(argv[1], NULL, 10) * WORDS_A_MEGABYTE : 0;
    if (!total) {
        fputs("usage: swaps MEGABYTES\n", stderr);
        return 2;
    }
#ifdef FIXED
    size_t part = WORDS_A_MEGABYTE;
#else
    size_t part = total;
#endif
    uint64_t *words = calloc(part, sizeof *words), checksum = 0;
    if (!words) {
        perror("swaps");
        return 1;
    }
    double start = seconds_now();
    for (size_t first = 0; first < total; first += part) {
        load(words, first, part);
        for (int pass = 0; pass < PASSES; pass++)
            checksum += brighten(words, part);
    }
    printf("checksum: %llu\nseconds: %f\n", (unsigned long long)checksum, seconds_now() - start);
    free(words);
}
