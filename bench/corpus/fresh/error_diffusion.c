/* Dithers a page in a stripped build. It copies and clears a row of errors for every row, which costs next
 * to nothing.
 * cause: scalar-compute
 * innocent
 * build: clang -O2 -s */
#include <stdio.h>
#include <string.h>

enum { WIDTH = 1200, HEIGHT = 800, PAGES = 300 };
static unsigned char page[HEIGHT][WIDTH];

static long dither(int brightness) {
    int errors[WIDTH + 2] = {0}, below[WIDTH + 2];
    long white = 0;
    for (int y = 0; y < HEIGHT; y++) {
        memset(below, 0, sizeof below);
        for (int x = 0; x < WIDTH; x++) {
            int level = page[y][x] + brightness + errors[x + 1] / 16, is_white = level > 127;
            int error = level - 255 * is_white;
            errors[x + 2] += 7 * error;
            below[x] += 3 * error;
            below[x + 1] += 5 * error;
            below[x + 2] += error;
            white += is_white;
        }
        memcpy(errors, below, sizeof errors);
    }
    return white;
}

int main(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            page[y][x] = (unsigned char)((x + y) / 10);
    long checksum = 0;
    for (int number = 0; number < PAGES; number++)
        checksum += dither(number % 50);
    printf("%ld\n", checksum);
}
