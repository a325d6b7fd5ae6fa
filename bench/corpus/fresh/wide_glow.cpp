/* Makes a glow with a very wide cv::GaussianBlur at full size. The twin does less work: it blurs at half
 * the size.
 * cause: vector-compute
 * build: g++ -O2 -lopencv_core -lopencv_imgproc */
#include <cstdio>
#include <opencv2/imgproc.hpp>

int main() {
    cv::setNumThreads(1);
    const double sigma = 10;
    cv::Mat highlights(360, 640, CV_32F), small, glow;
    cv::randu(highlights, 0, 1);
    double checksum = 0;
    for (int frame = 0; frame < 400; frame++) {
        highlights.at<float>(180, frame % 640) = 50;
#ifdef FIXED
        cv::resize(highlights, small, {}, 0.5, 0.5, cv::INTER_AREA);
        cv::GaussianBlur(small, small, {}, sigma / 2);
        cv::resize(small, glow, highlights.size());
#else
        cv::GaussianBlur(highlights, glow, {}, sigma); /* guilty */
#endif
        checksum += glow.at<float>(180, 320);
    }
    std::printf("%.0f\n", checksum);
}
