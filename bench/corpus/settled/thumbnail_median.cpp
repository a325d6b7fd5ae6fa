/* Runs cv::medianBlur over a thumbnail that fits the cache, into a destination that it reuses.
 * cause: vector-compute
 * innocent
 * build: clang++ -O3 -lopencv_core -lopencv_imgproc */
#include <cstdio>
#include <opencv2/imgproc.hpp>

int main() {
    cv::setNumThreads(1);
    cv::Mat thumbnail(120, 1028, CV_8U), cleaned; // whole vectors between the borders, which are scalar
    cv::randu(thumbnail, 0, 256);
    long checksum = 0;
    for (int frame = 0; frame < 3000; frame++) {
        thumbnail.at<uchar>(60, frame % 1024) = uchar(frame);
        cv::medianBlur(thumbnail, cleaned, 5);
        checksum += cleaned.at<uchar>(60, frame % 1024);
    }
    std::printf("%ld\n", checksum);
}
