/* Applies a chain of gains and offsets to a huge float image, a whole pass for each. The twin works by
 * tiles.
 * cause: memory-bandwidth
 * build: gcc -O3 -mavx2 */
#include <stdio.h>

enum { PIXELS = 1 << 25, STEPS = 110 };
#ifdef FIXED
enum { TILE = 4096 };
#else
enum { TILE = PIXELS };
#endif
static float image[PIXELS];

__attribute__((noinline)) static void adjust(float *pixels, float gain, float offset) {
    for (int i = 0; i < TILE; i++)
        pixels[i] = pixels[i] * gain + offset; /* guilty */
}

int main(void) {
    for (int i = 0; i < PIXELS; i++)
        image[i] = (float)(i & 4095);
    for (int start = 0; start < PIXELS; start += TILE)
        for (int step = 0; step < STEPS; step++)
            adjust(image + start, step % 2 ? 1.25f : 0.8f, (float)step);
    printf("%.1f\n", image[12345] + image[PIXELS - 1]);
}
