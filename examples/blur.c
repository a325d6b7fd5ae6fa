/* Blurs an image, first along its rows and then down its columns. The two do the same arithmetic, and one of
 * them takes several times as long.
 *
 *     cc -O2 -g blur.c -o blur -lm && whyslow ./blur
 */
#include <math.h>
#include <stdio.h>

enum { SIZE = 2048, FRAMES = 12 };

static float image[SIZE][SIZE], blurred[SIZE][SIZE];

static void draw_ripples(int frame) {
    for (int y = 0; y < SIZE; y++) {
        float ripple = sinf((float)(y + frame) / 9);
        for (int x = 0; x < SIZE; x++)
            image[y][x] = ripple * (float)(x % 64);
    }
}

static void blur_rows(void) {
    for (int y = 0; y < SIZE; y++)
        for (int x = 1; x < SIZE - 1; x++)
            blurred[y][x] = (image[y][x - 1] + image[y][x] + image[y][x + 1]) / 3;
}

static void blur_columns(void) {
    for (int x = 0; x < SIZE; x++)
        for (int y = 1; y < SIZE - 1; y++)
            image[y][x] = (blurred[y - 1][x] + blurred[y][x] + blurred[y + 1][x]) / 3;
}

int main(void) {
    float brightness = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        draw_ripples(frame);
        blur_rows();
        blur_columns();
        brightness += image[SIZE / 2][SIZE / 2 + frame];
    }
    printf("Blurred %d frames; brightness %.1f\n", FRAMES, (double)brightness);
    return 0;
}
