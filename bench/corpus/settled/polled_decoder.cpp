/* Hands each frame to a decoding thread, then sleeps between looks at the result. The twin waits on the
 * future.
 * cause: sleep
 * build: g++ -O2 -pthread */
#include <chrono>
#include <cstdio>
#include <future>
#include <thread>

using namespace std::chrono_literals;

static unsigned decode(unsigned state) {
    for (int symbol = 0; symbol < 400000; symbol++)
        state = state * 69069 + (state >> 17) + 1;
    return state;
}

int main() {
    unsigned checksum = 0;
    for (unsigned frame = 0; frame < 100; frame++) {
        std::future<unsigned> decoded = std::async(std::launch::async, decode, frame);
#ifndef FIXED
        while (decoded.wait_for(0s) != std::future_status::ready)
            std::this_thread::sleep_for(10ms); /* guilty */
#endif
        checksum += decoded.get();
    }
    std::printf("%u\n", checksum);
}
