// Hands work to pools of several kinds, and tells how much CPU time each stage caused.
#include "work.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>
#include <whyslow.h>

#ifdef WITH_TBB
#include <tbb/parallel_for.h>
#endif

static std::atomic<long> caused_us[2];

#define KERNEL(name, stage, seconds)                                                                         \
    APART static void name() {                                                                               \
        double start = thread_seconds();                                                                     \
        WORK(seconds);                                                                                       \
        caused_us[stage] += (long)(1e6 * (thread_seconds() - start));                                        \
    }

KERNEL(heavy_kernel, 0, 0.003)
KERNEL(light_kernel, 1, 0.001)

APART static void serial_part() {
    WORK(0.003);
}

APART static void background_work() {
    WORK(0.001);
}

class Pool {
    std::mutex lock;
    std::condition_variable news;
    std::deque<std::function<void()>> jobs;

  public:
    explicit Pool(int size) {
        while (size--)
            std::thread([this] { serve(); }).detach();
    }

    void serve() {
        for (std::unique_lock<std::mutex> held(lock);;) {
            news.wait(held, [this] { return !jobs.empty(); });
            auto job = jobs.front();
            jobs.pop_front();
            held.unlock();
            job();
            held.lock();
        }
    }

    void run(int count, void (*kernel)()) {
        std::unique_lock<std::mutex> held(lock);
        struct {
            void (*kernel)();
            int left;
        } batch = {kernel, count};
        while (count--)
            jobs.push_back([this, &batch] {
                batch.kernel();
                std::lock_guard<std::mutex> guard(lock);
                batch.left--;
                news.notify_all();
            });
        news.notify_all();
        news.wait(held, [&] { return !batch.left; });
    }
};

static void fan_out(const char *kind, void (*kernel)()) {
    if (!strcmp(kind, "own")) {
        static Pool *pool = new Pool(2);
        pool->run(4, kernel);
    } else if (!strcmp(kind, "fresh")) {
        std::vector<std::thread> threads;
        for (int i = 0; i < 2; i++)
            threads.emplace_back([=] { kernel(), kernel(); });
        for (std::thread &thread : threads)
            thread.join();
    } else {
#ifdef WITH_TBB
        tbb::parallel_for(0, 4, [=](int) { kernel(); });
#else
#pragma omp parallel for num_threads(2)
        for (int i = 0; i < 4; i++)
            kernel();
#endif
    }
}

#ifdef UNMARKED
#undef WHYSLOW_STAGE
#define WHYSLOW_STAGE(name)
#endif

APART static void heavy(const char *kind) {
    WHYSLOW_STAGE("heavy");
    fan_out(kind, heavy_kernel);
    STAY();
}

APART static void light(const char *kind) {
    WHYSLOW_STAGE("light");
    fan_out(kind, light_kernel);
    STAY();
}

APART static void serial() {
    WHYSLOW_STAGE("serial");
    serial_part();
    STAY();
}

// KIND (own, fresh or library) and then: turns, together, or background
int main(int, char **words) {
    const char *kind = words[1];
    if (!strcmp(words[2], "background"))
        std::thread([] {
            for (;; std::this_thread::sleep_for(std::chrono::milliseconds(3)))
                background_work();
        }).detach();
    if (!strcmp(words[2], "together")) {
        std::atomic<bool> is_over{false};
        std::thread other([&] {
            while (!is_over)
                light(kind);
        });
        for (int i = 0; i < 70; i++)
            heavy(kind);
        is_over = true;
        other.join();
    } else {
        for (int i = 0; i < 60; i++)
            heavy(kind), serial(), light(kind);
    }
    tell_truth("heavy", (double)caused_us[0] / 1e6);
    tell_truth("light", (double)caused_us[1] / 1e6);
    _Exit(0);
}
