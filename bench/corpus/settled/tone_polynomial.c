/* Streams through an image larger than the caches, with so much arithmetic for each pixel that memory keeps
 * up.
 * cause: vector-compute
 * innocent
 * build: clang -O3 -mavx2 */
#include <stdio.h>

enum { PIXELS = 1 << 24, PASSES = 15 };
static float image[PIXELS];

static float contrast(float level) {
#pragma GCC unroll 20
    for (int round = 0; round < 20; round++)
        level = 0.1f + level * (0.9f - 0.2f * level);
    return level;
}

int main(void) {
    for (int i = 0; i < PIXELS; i++)
        image[i] = (float)(i & 1023) / 1024;
    for (int pass = 0; pass < PASSES; pass++)
        for (int i = 0; i < PIXELS; i++)
            image[i] = contrast(image[i]);
    printf("%.6f\n", image[777] + image[PIXELS - 1]);
}
