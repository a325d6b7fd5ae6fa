// Overloads, templates, clones and exceptions, for `--stage`.
#include "work.h"

#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

static int cleaned;
static volatile int sink;

struct Guard {
    ~Guard() {
        cleaned++;
    }
};

namespace image {
APART int blur(int value) {
    return value + 1;
}

APART double blur(double value) {
    return value * 2;
}

template <typename Pixel> APART Pixel scale(Pixel value) {
    return value * 3;
}

__attribute__((noinline)) static int cloned(int value, int factor) {
    for (int i = 0; i < factor; i++)
        sink = value;
    return value * factor;
}

__attribute__((target_clones("avx2", "default"))) int versioned(int value) {
    return sink = value;
}

APART void decode(int value) {
    Guard guard;
    if (value % 2)
        throw std::runtime_error("odd");
}

APART void load(int value) {
    decode(value);
    STAY();
}

APART void leave() {
    Guard guard;
    pthread_exit(nullptr);
}

static inline __attribute__((always_inline)) void both(int value) {
    sink = value;
}
} // namespace image

static void *run(void *) {
    Guard guard;
    image::leave();
    return nullptr;
}

int main() {
    void (*volatile pointer)(int) = image::both;
    int caught = 0;
    for (int i = 0; i < 20; i++) {
        if (image::blur(i) + image::blur(0.5) + image::scale(i) + image::scale(1.0f) != 4 * i + 5)
            return 1;
        sink = image::cloned(i, 9) + image::versioned(i);
        image::both(i);
        pointer(i);
        try {
            image::load(i);
        } catch (const std::runtime_error &) {
            caught++;
            usleep(20000);
        }
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, run, nullptr);
    pthread_join(thread, nullptr);
    return caught != 10 || cleaned != 22;
}
