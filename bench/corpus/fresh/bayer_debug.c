/* Turns a Bayer mosaic into a half-size colour image, built with no -O at all.
 * cause: unoptimized-build
 * build: clang
 * fixed: clang -O2 */
#include <stdio.h>

enum { WIDTH = 320, HEIGHT = 240, FRAMES = 1500 };
struct colour {
    unsigned char red, green, blue;
};
static unsigned short mosaic[2 * HEIGHT][2 * WIDTH];
static struct colour picture[HEIGHT][WIDTH];

static unsigned char balanced(int raw, int gain) {
    int level = raw * gain >> 10;
    return (unsigned char)(level > 255 ? 255 : level);
}

static void develop(void) {
    for (int y = 0, top = 0; y < HEIGHT; y++, top += 2)
        for (int x = 0, left = 0; x < WIDTH; x++, left += 2) {
            picture[y][x].red = balanced(mosaic[top][left], 480);
            picture[y][x].green = balanced(mosaic[top][left + 1] + mosaic[top + 1][left], 128);
            picture[y][x].blue = balanced(mosaic[top + 1][left + 1], 390);
        }
}

int main(void) {
    long checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        mosaic[frame % HEIGHT][frame % WIDTH] = (unsigned short)(frame % 1024);
        develop();
        struct colour seen = picture[frame % HEIGHT / 2][frame % WIDTH / 2];
        checksum += seen.red + seen.green + seen.blue;
    }
    printf("%ld\n", checksum);
}
