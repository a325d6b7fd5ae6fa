/* Two threads add grain to their halves of an image with rand, which takes one lock for the whole process.
 * The twin gives each a seed for rand_r.
 * cause: lock-contention
 * build: clang -O2 -pthread */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { HALF = 1280 * 360, FRAMES = 30 };
static unsigned char halves[2][HALF];

static void *add_grain(void *argument) {
    unsigned char *pixels = argument;
#ifdef FIXED
    unsigned seed = pixels == halves[0];
#endif
    for (int frame = 0; frame < FRAMES; frame++)
        for (int i = 0; i < HALF; i++) {
#ifdef FIXED
            int noise = rand_r(&seed);
#else
            int noise = rand(); /* guilty */
#endif
            pixels[i] = (unsigned char)(pixels[i] / 2 + 56 + (noise & 15));
        }
    return NULL;
}

int main(void) {
    pthread_t helper;
    if (pthread_create(&helper, NULL, add_grain, halves[1]))
        return 1;
    add_grain(halves[0]);
    pthread_join(helper, NULL);
    printf("%d\n", halves[0][77] + halves[1][77]);
}
