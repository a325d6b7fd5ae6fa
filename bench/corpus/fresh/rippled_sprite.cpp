/* Warps a sprite through a map of random offsets, with bilinear sampling. Its reads are scattered, but all
 * of the sprite fits the first cache.
 * cause: scalar-compute
 * innocent
 * build: g++ -O2 */
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

constexpr unsigned SIDE = 128;
struct Offset {
    uint16_t x, y; // in 256ths of a pixel
};

static unsigned sample(const std::vector<uint8_t> &sprite, unsigned x, unsigned y) {
    const uint8_t *corner = &sprite[y / 256 % SIDE * (SIDE + 1) + x / 256 % SIDE];
    unsigned right = x % 256, down = y % 256;
    unsigned top = corner[0] * (256 - right) + corner[1] * right;
    unsigned bottom = corner[SIDE + 1] * (256 - right) + corner[SIDE + 2] * right;
    return (top * (256 - down) + bottom * down) >> 16;
}

int main() {
    std::minstd_rand random;
    std::vector<uint8_t> sprite((SIDE + 1) * (SIDE + 1)), warped(64 * 64);
    std::vector<Offset> ripples(warped.size());
    for (uint8_t &pixel : sprite)
        pixel = uint8_t(random());
    for (Offset &offset : ripples)
        offset = {uint16_t(random()), uint16_t(random())};
    long checksum = 0;
    for (unsigned frame = 0; frame < 90000; frame++) {
        for (size_t i = 0; i < warped.size(); i++)
            warped[i] = uint8_t(sample(sprite, ripples[i].x + 3 * frame, ripples[i].y + frame));
        checksum += warped[frame % warped.size()];
    }
    std::printf("%ld\n", checksum);
}
