/* Two threads throw darts at a circle, and write their tallies on every throw, each to its own cache line.
 * cause: scalar-compute
 * innocent
 * build: gcc -O3 -pthread */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

static struct tally {
    _Alignas(128) volatile uint64_t hits;
    uint64_t seed;
} tallies[2] = {{0, 1}, {0, 2}};

static void *throw_darts(void *argument) {
    struct tally *tally = argument;
    uint64_t state = tally->seed;
    for (int dart = 0; dart < 450000000; dart++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        uint64_t x = state >> 48, y = state >> 32 & 0xffff;
        tally->hits += x * x + y * y < 1ull << 32;
    }
    return NULL;
}

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, throw_darts, &tallies[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    printf("%lu\n", tallies[0].hits + tallies[1].hits);
}
