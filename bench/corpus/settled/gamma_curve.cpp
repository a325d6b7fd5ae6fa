/* Corrects the gamma of an 8-bit image with std::pow for each pixel. The twin fills a table of 256 levels.
 * cause: slow-arithmetic
 * build: clang++ -O2 */
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <vector>

static void correct(const std::vector<uint8_t> &in, double gamma, std::vector<uint8_t> &out) {
#ifdef FIXED
    uint8_t curve[256];
    for (int level = 0; level < 256; level++)
        curve[level] = uint8_t(255 * std::pow(level / 255.0, gamma));
    for (size_t i = 0; i < in.size(); i++)
        out[i] = curve[in[i]];
#else
    for (size_t i = 0; i < in.size(); i++)
        out[i] = uint8_t(255 * std::pow(in[i] / 255.0, gamma)); /* guilty */
#endif
}

int main() {
    std::vector<uint8_t> in(320 * 240), out(in.size());
    for (size_t i = 0; i < in.size(); i++)
        in[i] = uint8_t(i * 7 | 1);
    long checksum = 0;
    for (int frame = 0; frame < 900; frame++) {
        correct(in, 0.4 + frame * 1e-3, out);
        checksum += out[frame];
    }
    std::printf("%ld\n", checksum);
}
