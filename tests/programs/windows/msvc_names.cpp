/* For clang in MSVC's mode, which has no C library here. */
#include <whyslow.h>

namespace image {
template <class Pixel> struct Filter { __declspec(noinline) static void apply(uint64_t ns); };

template <class Pixel> void Filter<Pixel>::apply(uint64_t ns) {
    WHYSLOW_STAGE("apply");
    for (uint64_t until = whyslow_now_ns() + ns; whyslow_now_ns() < until;)
        for (volatile Pixel value = 0; value < 30000;)
            value = value + 1;
}

__declspec(noinline) void twin_one(volatile int *value) {
    for (*value = 0; *value < 100000;)
        *value = *value + 1;
}

__declspec(noinline) void twin_two(volatile int *value) {
    for (*value = 0; *value < 100000;)
        *value = *value + 1;
}

__declspec(dllexport) __declspec(noinline) void sharpen(uint64_t ns) {
    volatile int value;
    for (uint64_t until = whyslow_now_ns() + ns; whyslow_now_ns() < until; twin_one(&value))
        twin_two(&value);
}
} // namespace image

extern "C" int _fltused = 0;

int main() {
    for (int frame = 0; frame < 10; frame++)
        image::Filter<short>::apply(30000000);
    whyslow_tic("sharpen");
    image::sharpen(300000000);
    return whyslow_toc() < 300;
}
