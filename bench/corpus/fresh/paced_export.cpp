/* Exports the edges of a clip, still paced at the 30 frames a second of its preview. The twin does not pace
 * itself.
 * cause: sleep
 * build: clang++ -O2 -lopencv_core -lopencv_imgproc */
#include <chrono>
#include <cstdio>
#include <opencv2/imgproc.hpp>
#include <thread>

int main() {
    cv::Mat frame(720, 1280, CV_8UC3), gray, edges;
    long checksum = 0;
    [[maybe_unused]] auto due = std::chrono::steady_clock::now();
    for (int number = 0; number < 30; number++) {
        frame.setTo(cv::Scalar(40, 60, 80));
        cv::circle(frame, {300 + 20 * number, 360}, 200, cv::Scalar::all(230), cv::FILLED);
        cv::cvtColor(frame, gray, cv::COLOR_BGR2GRAY);
        cv::Canny(gray, edges, 50, 150);
        checksum += cv::countNonZero(edges);
#ifndef FIXED
        due += std::chrono::microseconds(1000000 / 30);
        std::this_thread::sleep_until(due); /* guilty */
#endif
    }
    std::printf("%ld\n", checksum);
}
