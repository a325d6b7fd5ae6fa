// An OpenCV pipeline: decode, resize, colour conversion, blur and face detection. With Debian's
// libopencv-dev, opencv-data and opencv-doc:
//
//     c++ -O2 -g faces.cpp -o faces -I/usr/include/opencv4 -lopencv_{core,imgproc,imgcodecs,objdetect}
//     whyslow ./faces [FRAMES [PHOTO [CASCADE]]]
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/objdetect.hpp>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <vector>

#ifndef FACES_IMAGE
#define FACES_IMAGE cv::Mat
#endif

static size_t count_faces(const std::vector<uchar> &jpeg, cv::CascadeClassifier &detector) {
    cv::Mat photo = cv::imdecode(jpeg, cv::IMREAD_COLOR);
    FACES_IMAGE enlarged, grey;
    cv::resize(photo, enlarged, {}, 3, 3, cv::INTER_LANCZOS4);
    cv::cvtColor(enlarged, grey, cv::COLOR_BGR2GRAY);
    cv::GaussianBlur(grey, grey, {21, 21}, 2);
    std::vector<cv::Rect> faces;
    detector.detectMultiScale(grey, faces, 1.2, 3, 0, {60, 60});
    return faces.size();
}

int main(int count, char **words) {
    int frames = count > 1 ? std::atoi(words[1]) : 20;
    const char *photo = count > 2 ? words[2] : "/usr/share/doc/opencv-doc/examples/data/messi5.jpg";
    const char *cascade =
        count > 3 ? words[3] : "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt.xml";
    std::ifstream file(photo, std::ios::binary);
    std::vector<uchar> jpeg(std::istreambuf_iterator<char>(file), {});
    cv::CascadeClassifier detector;
    if (jpeg.empty() || !detector.load(cascade)) {
        std::fprintf(stderr, "Cannot read %s. Debian's opencv-doc and opencv-data have the default files.\n",
                     jpeg.empty() ? photo : cascade);
        return 1;
    }
    cv::TickMeter meter;
    meter.start();
    size_t faces = 0;
    for (int frame = 0; frame < frames; frame++)
        faces += count_faces(jpeg, detector);
    meter.stop();
    std::printf("%zu faces in %d frames, seconds: %.4f\n", faces, frames, meter.getTimeSec());
}
