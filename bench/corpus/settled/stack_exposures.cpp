/* Adds a huge exposure to a total and takes a dark frame off, many times, in OpenCV. The twin works by
 * strips.
 * cause: memory-bandwidth
 * build: clang++ -O2 -lopencv_core */
#include <cstdio>
#include <opencv2/core.hpp>

constexpr int SIDE = 3600, EXPOSURES = 110;
#ifdef FIXED
constexpr int STRIP = 4;
#else
constexpr int STRIP = SIDE;
#endif

int main() {
    cv::Mat light(SIDE, SIDE, CV_32F, 9.0), dark(SIDE, SIDE, CV_32F, 2.0), total(SIDE, SIDE, CV_32F, 0.0);
    for (int y = 0; y < SIDE; y += STRIP) {
        cv::Range rows(y, y + STRIP);
        cv::Mat part = total.rowRange(rows);
        for (int exposure = 0; exposure < EXPOSURES; exposure++) {
            cv::add(part, light.rowRange(rows), part);     /* guilty */
            cv::subtract(part, dark.rowRange(rows), part); /* guilty */
        }
    }
    std::printf("%.0f\n", cv::sum(total)[0]);
}
