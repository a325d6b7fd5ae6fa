// What a stage costs beside two bare clock reads, and the CPU time of each call of an OpenCV pipeline.
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/objdetect.hpp>

#include <ctime>
#include <fstream>
#include <map>
#include <whyslow.h>
#include <x86intrin.h>

#define APART __attribute__((noipa)) static
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

static double seconds_by(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

APART void empty() {
    KEEP(0);
}
APART void bare_ticks() {
    KEEP(__rdtsc());
    KEEP(__rdtsc());
}
APART void bare_clock() {
    KEEP(whyslow_now_ns());
    KEEP(whyslow_now_ns());
}
APART void scope() {
    WHYSLOW_STAGE("scope");
    KEEP(0);
}
APART void tic() {
    whyslow_tic("tic");
    KEEP(whyslow_toc());
}
APART void meter() {
    static cv::TickMeter timer;
    timer.start();
    timer.stop();
}
extern "C" __attribute__((noipa)) void hooked() {
    KEEP(rand());
    KEEP(0);
}
APART void unhooked() {
    KEEP(rand());
    KEEP(1);
}

// The best of several rounds, taken in turns so that all meet the same noise.
static void print_costs() {
    std::map<std::string, void (*)()> calls = {
        {"empty", empty}, {"bare_ticks", bare_ticks}, {"bare_clock", bare_clock}, {"scope", scope},
        {"tic", tic},     {"meter", meter},           {"hooked", hooked},         {"unhooked", unhooked}};
    std::map<std::string, double> best;
    for (int round = 0; round < 15; round++) {
        for (auto &[name, call] : calls) {
            double start = seconds_by(CLOCK_THREAD_CPUTIME_ID);
            for (int i = 0; i < 200000; i++)
                call();
            double ns = (seconds_by(CLOCK_THREAD_CPUTIME_ID) - start) * 5000;
            best[name] = round ? std::min(best[name], ns) : ns;
        }
    }
    for (auto &[name, ns] : best)
        printf("%s %f\n", name.c_str(), ns);
}

#define TIMED(name, call)                                                                                    \
    do {                                                                                                     \
        double start = seconds_by(CLOCK_PROCESS_CPUTIME_ID);                                                 \
        call;                                                                                                \
        spent[name] += seconds_by(CLOCK_PROCESS_CPUTIME_ID) - start;                                         \
    } while (0)

static void run_pipeline() {
    std::ifstream file("/usr/share/doc/opencv-doc/examples/data/messi5.jpg", std::ios::binary);
    std::vector<uchar> jpeg(std::istreambuf_iterator<char>(file), {});
    cv::CascadeClassifier detector("/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt.xml");
    std::map<std::string, double> spent;
    cv::Mat photo, large, blurred;
    std::vector<cv::Rect> faces;
    for (int frame = 0; frame < 60; frame++) {
        TIMED("cv::imdecode", photo = cv::imdecode(jpeg, cv::IMREAD_COLOR));
        TIMED("cv::resize", cv::resize(photo, large, {2560, 1440}, 0, 0, cv::INTER_CUBIC));
        TIMED("cv::GaussianBlur", cv::GaussianBlur(large, blurred, {15, 15}, 0));
        TIMED("cv::CascadeClassifier::detectMultiScale", detector.detectMultiScale(photo, faces, 1.2));
    }
    for (auto &[name, seconds] : spent)
        printf("%s %f\n", name.c_str(), seconds);
}

int main(int, char **words) {
    if (!strcmp(words[1], "costs"))
        print_costs();
    else if (!strcmp(words[1], "pipeline"))
        run_pipeline();
    else
        for (long left = atol(words[1]); left--;)
            scope();
}
