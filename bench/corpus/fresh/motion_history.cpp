/* Keeps the last twelve frames to detect motion, and copies each one down a place when another comes. The
 * twin rotates the headers.
 * cause: copying
 * build: clang++ -O3 -lopencv_core -lopencv_imgproc */
#include <algorithm>
#include <cstdio>
#include <opencv2/imgproc.hpp>
#include <vector>

static void make_room(std::vector<cv::Mat> &history) {
#ifdef FIXED
    std::rotate(history.begin(), history.end() - 1, history.end());
#else
    for (size_t age = history.size() - 1; age > 0; age--)
        history[age - 1].copyTo(history[age]); /* guilty */
#endif
}

int main() {
    std::vector<cv::Mat> history;
    for (int age = 0; age < 12; age++)
        history.push_back(cv::Mat::zeros(480, 640, CV_8UC3));
    const cv::Rect doorway(200, 100, 160, 240);
    double motion = 0;
    for (int frame = 0; frame < 4000; frame++) {
        make_room(history);
        history[0](doorway).setTo(0);
        cv::circle(history[0], {220 + frame % 120, 200}, 15, cv::Scalar::all(255), cv::FILLED);
        motion += cv::norm(history.front().row(200), history.back().row(200), cv::NORM_L1);
    }
    std::printf("%.0f\n", motion);
}
