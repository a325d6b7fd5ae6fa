/* Multiplies a vector by a large row-major matrix of weights, one output at a time.
 * cause: strided-access
 * build: clang++ -O3 */
#include <cstdio>
#include <vector>

constexpr size_t INPUTS = 5000, OUTPUTS = 3600, BATCH = 8;

static std::vector<float> forward(const std::vector<float> &in, const std::vector<float> &weights) {
    std::vector<float> out(OUTPUTS);
#ifdef FIXED
    for (size_t i = 0; i < INPUTS; i++)
        for (size_t o = 0; o < OUTPUTS; o++)
            out[o] += in[i] * weights[i * OUTPUTS + o];
#else
    for (size_t o = 0; o < OUTPUTS; o++)
        for (size_t i = 0; i < INPUTS; i++)
            out[o] += in[i] * weights[i * OUTPUTS + o]; /* guilty */
#endif
    return out;
}

int main() {
    std::vector<float> weights(INPUTS * OUTPUTS, 0.25f), in(INPUTS, 1);
    double checksum = 0;
    for (size_t item = 0; item < BATCH; item++) {
        in[item] = weights[item * 7] = float(item);
        checksum += forward(in, weights)[item];
    }
    std::printf("%.1f\n", checksum);
}
