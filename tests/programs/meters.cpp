// The ways in which programs time themselves with OpenCV's clock. A comment marks where each timer starts.
#include "work.h"

#include <opencv2/core/utility.hpp>

#include <thread>
#include <vector>

static volatile int rounds = 5;

static APART void work() {
    WORK(0.001);
}

static APART void tell_ticks(const char *mark, double ticks) {
    printf("truth %s %.9f\n", mark, ticks / cv::getTickFrequency());
}

static APART void tell(const char *mark, const cv::TickMeter &meter) {
    tell_ticks(mark, (double)meter.getTimeTicks());
}

static APART void meters() {
    cv::TickMeter first, second, outer, inner, early, late;
    for (int i = 0; i < rounds; i++) {
        first.start(); /* first */
        work();
        first.stop();
        work();
        second.start(); /* second */
        work();
        second.stop();
        outer.start(); /* outer */
        work();
        inner.start(); /* inner */
        work();
        inner.stop();
        outer.stop();
        early.start(); /* early */
        work();
        late.start(); /* late */
        work();
        early.stop();
        work();
        late.stop();
    }
    tell("first", first), tell("second", second), tell("outer", outer), tell("inner", inner);
    tell("early", early), tell("late", late);
}

static APART void reused_meter() {
    cv::TickMeter meter;
    for (int i = 0; i < rounds; i++) {
        meter.reset();
        meter.start(); /* before_reset */
        work();
        meter.stop();
        tell_ticks("before_reset", (double)meter.getTimeTicks());
        meter.reset();
        meter.start(); /* after_reset */
        work();
        meter.stop();
        tell_ticks("after_reset", (double)meter.getTimeTicks());
    }
}

struct Camera {
    std::vector<cv::TickMeter> meters{3};
    cv::TickMeter exposure;

    APART void open() {
        exposure.start(); /* member */
    }
    APART void close() {
        exposure.stop();
    }
    APART void begin(int which) {
        meters[which].start(); /* element */
    }
    APART void end(int which) {
        meters[which].stop();
    }
};

static APART void members() {
    Camera camera;
    for (int i = 0; i < rounds; i++) {
        camera.open();
        camera.begin(i % 3);
        work();
        camera.close();
        work();
        camera.end(i % 3);
    }
    tell("member", camera.exposure);
    for (const cv::TickMeter &meter : camera.meters)
        tell("element", meter);
}

static APART void differences() {
    int64 total = 0, balance = 0;
    for (int i = 0; i < rounds; i++) {
        double t = (double)cv::getTickCount(); /* classic */
        work();
        t = (double)cv::getTickCount() - t;
        tell_ticks("classic", t);
        int64 start = cv::getTickCount(); /* summed */
        work();
        total += cv::getTickCount() - start;
        balance -= cv::getTickCount(); /* debited */
        work();
        balance += cv::getTickCount();
    }
    tell_ticks("summed", (double)total), tell_ticks("debited", (double)balance);
}

static APART void tell_between(const char *mark, int64 start, int64 end) {
    tell_ticks(mark, (double)(end - start));
}

static APART void chain() {
    for (int i = 0; i < rounds; i++) {
        int64 t0 = cv::getTickCount(); /* link0 */
        work();
        int64 t1 = cv::getTickCount(); /* link1 */
        work();
        int64 t2 = cv::getTickCount(); /* link2 */
        work();
        int64 t3 = cv::getTickCount();
        tell_ticks("link0", (double)(t1 - t0));
        tell_ticks("link1", (double)(t2 - t1));
        tell_between("link2", t2, t3);
    }
}

static APART double now_ms() {
    return (double)cv::getTickCount() * 1000 / cv::getTickFrequency();
}

static APART void wrapped() {
    for (int i = 0; i < rounds; i++) {
        double start = now_ms(); /* wrapped */
        work();
        tell_ticks("wrapped", (now_ms() - start) * 1e6);
    }
}

static APART void laps() {
    int64 start = cv::getTickCount(), so_far = 0; /* laps */
    for (int i = 0; i < rounds; i++) {
        work();
        tell_ticks("ignored", (double)(so_far = cv::getTickCount() - start));
    }
    tell_ticks("laps", (double)so_far);
}

static APART void on_a_thread() {
    static thread_local cv::TickMeter meter;
    meter.start(); /* threaded */
    work();
    meter.stop();
    tell("threaded", meter);
}

struct Scoped {
    int64 start;
    Scoped() {
        start = cv::getTickCount(); /* scoped */
    }
    APART ~Scoped() {
        tell_ticks("scoped", (double)(cv::getTickCount() - start));
    }
};

static APART void scopes() {
    for (int i = 0; i < rounds; i++) {
        Scoped scoped;
        work();
    }
}

SCENE(pairs) {
    meters(), reused_meter(), members(), differences(), chain(), wrapped(), laps(), scopes();
    std::vector<std::thread> threads;
    for (int i = 0; i < rounds; i++)
        threads.emplace_back(on_a_thread);
    for (std::thread &thread : threads)
        thread.join();
}

static APART void many_brief() {
    cv::TickMeter meter;
    for (int i = 0; i < 200000; i++) {
        meter.start(); /* brief */
        meter.stop();
    }
    tell("brief", meter);
}

SCENE(flood) {
    cv::TickMeter whole;
    whole.start(); /* whole */
    many_brief();
    whole.stop();
    tell("whole", whole);
}

static APART void stop_either(bool is_left, const int64 *left, const int64 *right) {
    int64 now = cv::getTickCount();
    if (is_left)
        tell_ticks("ignored", (double)(now - *left));
    else
        printf("%ld\n", (long)(now - *right));
}

SCENE(loose_ends) {
    static cv::TickMeter forgotten, restarted, moved;
    forgotten.start();
    restarted.start();
    work();
    restarted.start(); /* restarted */
    work();
    restarted.stop();
    work();
    restarted.stop();
    tell("restarted", restarted);
    moved.start(); /* moved */
    std::thread([] { work(), moved.stop(); }).join();
    tell("moved", moved);

    int64 left = cv::getTickCount(), right = cv::getTickCount();
    volatile bool is_left = false;
    stop_either(is_left, &left, &right);
    int64 never_read = 0, *unmapped = (int64 *)0x7000000000;
    stop_either(is_left, unmapped, &never_read);
}

SCENE(total) {
    int64 t0 = cv::getTickCount(); /* part0 */
    work();
    int64 t1 = cv::getTickCount(); /* part1 */
    work();
    int64 t2 = cv::getTickCount();
    tell_ticks("ignored", (double)(t2 - t0));
    tell_ticks("part0", (double)(t1 - t0));
    tell_ticks("part1", (double)(t2 - t1));
}

extern "C" int play(int count, char **words) {
    static const struct scene scenes[] = {
        {"pairs", pairs}, {"flood", flood}, {"loose_ends", loose_ends}, {"total", total}, {}};
    return play_scene(scenes, count, words);
}

int main(int count, char **words) {
    return play(count, words);
}
