/* Two threads fill histograms whose bins are interleaved in one array. The twin gives each a block of its
 * own.
 * cause: false-sharing
 * build: clang++ -O3 -pthread */
#include <cstdio>
#include <thread>

constexpr int BINS = 64, PIXELS = 60000000;
alignas(128) static unsigned counts[2 * BINS];

static unsigned grain(unsigned &state) {
    for (int octave = 0; octave < 2; octave++)
        state = (state ^ state >> 15) * 0x2c1b3c6d + 1;
    return state >> 26;
}

static void count_levels(int thread) {
    unsigned state = thread + 1;
    for (int pixel = 0; pixel < PIXELS; pixel++)
#ifdef FIXED
        counts[thread * BINS + grain(state)]++;
#else
        counts[grain(state) * 2 + thread]++; /* guilty */
#endif
}

int main() {
    std::thread top(count_levels, 0), bottom(count_levels, 1);
    top.join();
    bottom.join();
    unsigned long checksum = 0;
    for (unsigned long count : counts)
        checksum += count * count;
    std::printf("%lu\n", checksum);
}
