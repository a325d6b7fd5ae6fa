/* Lifts text off its background with a top-hat filter in OpenCV. It clones its input and returns a new
 * cv::Mat each time, but they are small beside the work.
 * cause: vector-compute
 * innocent
 * build: g++ -O3 -lopencv_core -lopencv_imgproc */
#include <cstdio>
#include <opencv2/imgproc.hpp>

static cv::Mat lift_text(const cv::Mat &label, const cv::Mat &disc) {
    cv::Mat background = label.clone();
    cv::morphologyEx(background, background, cv::MORPH_OPEN, disc);
    return label - background;
}

int main() {
    cv::setNumThreads(1);
    cv::Mat label(96, 512, CV_8U), disc = cv::getStructuringElement(cv::MORPH_ELLIPSE, {25, 25});
    cv::randu(label, 0, 256);
    long checksum = 0;
    for (int scan = 0; scan < 2000; scan++) {
        label.at<uchar>(48, scan % 512) = uchar(scan);
        checksum += lift_text(label, disc).at<uchar>(48, 256);
    }
    std::printf("%ld\n", checksum);
}
