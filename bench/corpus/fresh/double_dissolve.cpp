/* Dissolves between two large colour frames that are kept as doubles. The twin keeps floats, which are half
 * the bytes.
 * cause: memory-bandwidth
 * build: g++ -O3 -lopencv_core */
#include <cstdio>
#include <opencv2/core.hpp>

#ifdef FIXED
using Sample = float;
#else
using Sample = double;
#endif
using Pixel = cv::Vec<Sample, 3>;

int main() {
    const cv::Size size(2560, 1440);
    cv::Mat_<Pixel> shown(size, Pixel(0.1, 0.2, 0.3)), difference(size, Pixel(0.7, 0.5, -0.2));
    const int steps = 190;
    double checksum = 0;
    for (int step = 0; step < steps; step++) {
        cv::scaleAdd(difference, 1.0 / steps, shown, shown); /* guilty */
        checksum += shown(step, step)[0];
    }
    std::printf("%.1f\n", checksum);
}
