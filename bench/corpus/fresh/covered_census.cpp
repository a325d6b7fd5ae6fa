/* Takes the census transform of an image, in a build that still counts coverage for the tests.
 * cause: instrumentation
 * build: g++ -O2 -pthread --coverage
 * fixed: g++ -O2 -pthread */
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr int WIDTH = 640, HEIGHT = 360;

static uint32_t census(const uint8_t *centre) {
    uint32_t bits = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            bits = bits << 1 | (centre[dy * WIDTH + dx] < *centre);
    return bits;
}

int main() {
    std::vector<uint8_t> image(WIDTH * HEIGHT);
    for (size_t i = 0; i < image.size(); i++)
        image[i] = uint8_t(i * i >> 5);
    uint32_t checksum = 0;
    for (int frame = 0; frame < 22; frame++) {
        image[5 * WIDTH + frame] = uint8_t(frame);
        for (int y = 2; y < HEIGHT - 2; y++)
            for (int x = 2; x < WIDTH - 2; x++)
                checksum += census(&image[y * WIDTH + x]);
    }
    std::printf("%u\n", checksum);
}
