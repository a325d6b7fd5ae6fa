/* Dilates an image, and builds a new std::vector of neighbours for each pixel. The twin reuses one vector.
 * cause: allocation
 * build: g++ -O3 */
#include <algorithm>
#include <cstdio>
#include <vector>

constexpr int SIDE = 256, FRAMES = 260;
static unsigned char image[SIDE][SIDE];

static int brightest_neighbour(int x, int y) {
#ifdef FIXED
    static std::vector<int> around;
    around.clear();
#else
    std::vector<int> around;
#endif
    for (int step : {-1, 1}) {
        around.push_back(image[y][x + step]); /* guilty */
        around.push_back(image[y + step][x]); /* guilty */
    }
    return *std::max_element(around.begin(), around.end());
} /* guilty */

int main() {
    long checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        image[frame % SIDE][frame * 7 % SIDE] = (unsigned char)frame;
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                checksum += brightest_neighbour(x, y);
    }
    std::printf("%ld\n", checksum);
}
