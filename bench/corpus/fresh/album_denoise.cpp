/* Two tasks denoise half of an album each, but the thumbnails come first and the full photos last. The
 * twin's tasks take the next photo that is left.
 * cause: load-imbalance
 * build: g++ -O2 -pthread -lopencv_core -lopencv_imgproc */
#include <atomic>
#include <cstdio>
#include <future>
#include <opencv2/imgproc.hpp>
#include <vector>

constexpr int PHOTOS = 40;

static double denoise(const cv::Mat &photo) {
    cv::Mat smooth;
    cv::bilateralFilter(photo, smooth, 11, 40, 5);
    return smooth.at<cv::Vec3b>(9, 9)[0];
}

int main() {
    cv::setNumThreads(0);
    cv::Mat scene(600, 800, CV_8UC3);
    cv::randu(scene, 0, 256);
    std::vector<cv::Mat> album;
    for (int i = 0; i < PHOTOS; i++)
        album.push_back(i < PHOTOS / 2 ? scene(cv::Rect(i, i, 160, 120)) : scene);
#ifdef FIXED
    std::atomic<int> next{0};
#endif
    auto work = [&]([[maybe_unused]] int half) {
        double sum = 0;
#ifdef FIXED
        for (int i = next++; i < PHOTOS; i = next++)
#else
        for (int i = half * PHOTOS / 2; i < (half + 1) * PHOTOS / 2; i++)
#endif
            sum += denoise(album[i]);
        return sum;
    };
    auto first = std::async(std::launch::async, work, 0), second = std::async(std::launch::async, work, 1);
    std::printf("%.0f\n", first.get() + second.get());
}
