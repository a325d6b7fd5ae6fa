/* Transposes an image in tiles, so that its walks down columns stay in the cache.
 * cause: scalar-compute
 * innocent
 * build: g++ -O2 -fno-tree-vectorize */
#include <cstdint>
#include <cstdio>

constexpr int SIDE = 1008, TILE = 16, FRAMES = 1800;
static uint8_t images[2][SIDE][SIDE];

static void transpose(const uint8_t (*in)[SIDE], uint8_t (*out)[SIDE]) {
    for (int top = 0; top < SIDE; top += TILE)
        for (int left = 0; left < SIDE; left += TILE)
            for (int y = top; y < top + TILE; y++)
                for (int x = left; x < left + TILE; x++)
                    out[y][x] = in[x][y];
}

int main() {
    long checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        images[frame % 2][frame % SIDE][5] = uint8_t(frame);
        transpose(images[frame % 2], images[1 - frame % 2]);
        checksum += images[0][5][frame / 2];
    }
    std::printf("%ld\n", checksum);
}
