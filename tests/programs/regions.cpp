// Calls OpenCV in the ways that could confuse its trace regions, and tells each function's wall time.
#include "work.h"

#include <opencv2/imgproc.hpp>

#define CALL(function, ...)                                                                                  \
    do {                                                                                                     \
        double start_ = seconds_by(CLOCK_MONOTONIC);                                                         \
        function(__VA_ARGS__);                                                                               \
        tell_truth(#function, seconds_by(CLOCK_MONOTONIC) - start_);                                         \
    } while (0)

extern "C" int play(int, char **) {
    cv::setNumThreads(3);
    cv::Mat image(480, 640, CV_8UC3, cv::Scalar(1, 2, 3)), large, blurred, nothing;
    int caught = 0;
    for (int i = 0; i < 10; i++) {
        CALL(cv::resize, image, large, {1920, 1080}, 0, 0, cv::INTER_CUBIC);
        try {
            cv::cvtColor(nothing, blurred, cv::COLOR_BGR2GRAY);
        } catch (const cv::Exception &) {
            caught++;
        }
        CALL(cv::GaussianBlur, large, blurred, {15, 15}, 0);
        cv::parallel_for_({0, 8}, [&](const cv::Range &) {
            cv::Mat flipped;
            cv::flip(image, flipped, 1);
        });
    }
    return caught != 10;
}

// The detector's class has no symbols, and it calls both functions itself.
static int play_hidden() {
    cv::Mat noise(480, 640, CV_8U), large, blurred, lines;
    cv::randu(noise, 0, 255);
    cv::Ptr<cv::LineSegmentDetector> detector = cv::createLineSegmentDetector(cv::LSD_REFINE_NONE, 0.3, 3);
    for (int i = 0; i < 10; i++) {
        cv::resize(noise, large, {}, 3, 3);
        cv::GaussianBlur(noise, blurred, {3, 3}, 0);
        detector->detect(large, lines);
    }
    return 0;
}

int main(int count, char **words) {
    return count > 1 ? play_hidden() : play(count, words);
}
