// OpenCV's own loops. `stepped` stops itself when it is ready for the lockstep oracle, and then never ends.
#include "work.h"

#include <csignal>
#include <opencv2/imgproc.hpp>

SCENE(stepped) {
    cv::Mat image(120, 160, CV_8UC3), small, turned, grey, blurred;
    cv::randu(image, 0, 255);
    for (int round = 0;; round++) {
        cv::resize(image, small, {}, 0.7, 0.7);
        cv::transpose(image, turned);
        cv::cvtColor(image, grey, cv::COLOR_BGR2GRAY);
        cv::GaussianBlur(grey, blurred, {5, 5}, 0);
        if (!round)
            raise(SIGSTOP);
    }
}

SCENE(transposes) {
    cv::Mat image(atoi(arguments[0]), atoi(arguments[1]), CV_32F, cv::Scalar(1)), turned;
    for (double until = thread_seconds() + 0.1; thread_seconds() < until;)
        cv::transpose(image, turned);
}

int main(int count, char **words) {
    static const scene scenes[] = {{"stepped", stepped}, {"transposes", transposes}, {}};
    cv::setNumThreads(0);
    return play_scene(scenes, count, words);
}
