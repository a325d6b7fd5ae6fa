// The filter of umat.py, on a UMat or on a Mat.
#include <opencv2/imgproc.hpp>

#include <cstring>

template <typename Image> static int filter() {
    Image image(1024, 1024, CV_8U), result;
    cv::Mat(1024, 1024, CV_8U, cv::Scalar(7)).copyTo(image);
    for (int round = 0; round < 4; round++)
        cv::medianBlur(image, result, 3); /* filters */
    cv::Mat fetched;
    result.copyTo(fetched);
    return fetched.data[0] != 7;
}

int main(int, char **words) {
    return std::strcmp(words[1], "umat") ? filter<cv::Mat>() : filter<cv::UMat>();
}
