/* Sorts an image's gradients into eight directions with atan2 for each pixel. The twin compares signs and
 * sizes.
 * cause: slow-arithmetic
 * build: gcc -O3 -lm */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 130 };
static unsigned char image[HEIGHT][WIDTH];
static long weights[8];

static int octant(int dx, int dy) {
#ifdef FIXED
    int is_below = dy < 0, is_second_quarter = (dx < 0) != is_below;
    return 4 * !is_below + 2 * is_second_quarter + ((abs(dy) > abs(dx)) != is_second_quarter);
#else
    return (int)(atan2(dy, dx) * (4 / M_PI) + 4) & 7; /* guilty */
#endif
}

int main(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            image[y][x] = (unsigned char)(128 + 120 * sin(x / 9.0) * cos(y / 13.0));
    for (int frame = 0; frame < FRAMES; frame++) {
        image[frame][frame] ^= 1;
        for (int y = 1; y < HEIGHT - 1; y++)
            for (int x = 1; x < WIDTH - 1; x++) {
                int dx = image[y][x + 1] - image[y][x - 1], dy = image[y + 1][x] - image[y - 1][x];
                weights[octant(dx, dy)] += abs(dx) + abs(dy);
            }
    }
    printf("%ld\n", weights[0] + weights[5]);
}
