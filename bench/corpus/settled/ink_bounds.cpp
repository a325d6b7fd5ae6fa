/* Counts the dark pixels in each column of a scanned page with cv::Mat::at, to find its margins.
 * cause: strided-access
 * build: g++ -O2 -lopencv_core */
#include <cstdio>
#include <opencv2/core.hpp>
#include <vector>

static std::vector<int> ink_by_column(const cv::Mat &page, int threshold) {
    std::vector<int> ink(page.cols);
#ifdef FIXED
    for (int y = 0; y < page.rows; y++)
        for (int x = 0; x < page.cols; x++)
            ink[x] += page.at<cv::Vec4b>(y, x)[1] < threshold;
#else
    for (int x = 0; x < page.cols; x++)
        for (int y = 0; y < page.rows; y++)
            ink[x] += page.at<cv::Vec4b>(y, x)[1] < threshold; /* guilty */
#endif
    return ink;
}

int main() {
    cv::Mat page(6000, 3072, CV_8UC4, cv::Scalar::all(240));
    page(cv::Rect(300, 500, 2000, 900)).setTo(cv::Scalar::all(70));
    long checksum = 0;
    for (int threshold = 20; threshold < 180; threshold += 20)
        checksum += ink_by_column(page, threshold)[1000];
    std::printf("%ld\n", checksum);
}
