/* Blurs a small image with a full 7 by 7 kernel in cv::filter2D. The twin does less work, with two thin
 * kernels.
 * cause: vector-compute
 * build: g++ -O2 -lopencv_core -lopencv_imgproc */
#include <cstdio>
#include <opencv2/imgproc.hpp>

int main() {
    cv::setNumThreads(1);
    cv::Mat image(240, 512, CV_32F), blurred;
    cv::randu(image, 0, 1);
    cv::Mat taps = cv::getGaussianKernel(7, 1.5, CV_32F), square = taps * taps.t();
    double checksum = 0;
    for (int frame = 0; frame < 3000; frame++) {
#ifdef FIXED
        cv::sepFilter2D(image, blurred, -1, taps, taps);
#else
        cv::filter2D(image, blurred, -1, square); /* guilty */
#endif
        checksum += blurred.at<float>(100, frame % 512);
    }
    std::printf("%.1f\n", checksum);
}
