/* Takes a private copy of a whole frame before it measures each small patch. The twin looks at the frame
 * itself.
 * cause: copying
 * build: g++ -O2 -lopencv_core */
#include <cstdio>
#include <opencv2/core.hpp>

constexpr int PATCHES = 36000;

static double brightness(const cv::Mat &frame, cv::Rect patch) {
#ifdef FIXED
    const cv::Mat &working = frame;
#else
    static cv::Mat working;
    frame.copyTo(working); /* guilty */
#endif
    return cv::mean(working(patch))[1];
}

int main() {
    cv::Mat frame(480, 640, CV_8UC3);
    cv::randu(frame, 0, 256);
    double checksum = 0;
    for (int i = 0; i < PATCHES; i++)
        checksum += brightness(frame, cv::Rect(i * 7 % 600, i * 13 % 440, 16, 16));
    std::printf("%.1f\n", checksum);
}
