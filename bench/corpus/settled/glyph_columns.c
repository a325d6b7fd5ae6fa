/* Hashes a glyph column by column. The stride is large, but the whole bitmap fits the first cache.
 * cause: scalar-compute
 * innocent
 * build: gcc -O2 */
#include <stdio.h>

enum { HEIGHT = 72, WIDTH = 328, GLYPHS = 32000 };
static unsigned char glyph[HEIGHT][WIDTH];

static unsigned hash_columns(void) {
    unsigned hash = 0;
    for (int x = 0; x < WIDTH; x++)
        for (int y = 0; y < HEIGHT; y++)
            hash = (hash ^ glyph[y][x]) * 16777619;
    return hash;
}

int main(void) {
    unsigned checksum = 0;
    for (int i = 0; i < GLYPHS; i++) {
        glyph[i % HEIGHT][i % WIDTH] = (unsigned char)i;
        checksum += hash_columns();
    }
    printf("%u\n", checksum);
}
