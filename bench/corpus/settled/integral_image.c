/* Turns a large image into running sums down each column, as the second pass of an integral image does.
 * cause: strided-access
 * build: gcc -O2 */
#include <stdint.h>
#include <stdio.h>

enum { HEIGHT = 4000, WIDTH = 4096, FRAMES = 14 };
static uint32_t sums[HEIGHT][WIDTH];

static void accumulate_down(void) {
#ifdef FIXED
    for (int y = 1; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            sums[y][x] += sums[y - 1][x];
#else
    for (int x = 0; x < WIDTH; x++)
        for (int y = 1; y < HEIGHT; y++)
            sums[y][x] += sums[y - 1][x]; /* guilty */
#endif
}

int main(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            sums[y][x] = (uint32_t)(x ^ y) & 255;
    for (int frame = 0; frame < FRAMES; frame++)
        accumulate_down();
    printf("%u\n", sums[HEIGHT - 1][WIDTH / 3]);
}
