/* Sharpens a small image, in a build that still has the sanitizers on.
 * cause: instrumentation
 * build: gcc -O2 -fsanitize=address,undefined
 * fixed: gcc -O2 */
#include <stdio.h>

enum { SIDE = 200, FRAMES = 4000 };
static unsigned char images[2][SIDE][SIDE];

static void sharpen(unsigned char (*in)[SIDE], unsigned char (*out)[SIDE]) {
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            int around = in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1];
            out[y][x] = (unsigned char)(5 * in[y][x] - around);
        }
}

int main(void) {
    long checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        images[frame % 2][frame % SIDE][77] = (unsigned char)frame;
        sharpen(images[frame % 2], images[1 - frame % 2]);
        checksum += images[0][100][100];
    }
    printf("%ld\n", checksum);
}
