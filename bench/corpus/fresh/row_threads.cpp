/* Grows a distance map with a thread for each row of the image, all meeting at a barrier after every step.
 * The twin has a thread for each core.
 * cause: oversubscription
 * build: clang++ -O3 -std=c++17 -pthread */
#include <algorithm>
#include <cstdio>
#include <pthread.h>
#include <thread>
#include <vector>

constexpr int WIDTH = 2048, ROWS = 200, STEPS = 1500;
static short maps[2][ROWS + 2][WIDTH];

static void grow_row(int step, int y) {
    const auto &in = maps[step % 2];
    short *out = maps[1 - step % 2][y];
    for (int x = 1; x < WIDTH - 1; x++)
        out[x] = short(std::min({in[y - 1][x], in[y + 1][x], in[y][x - 1], in[y][x + 1]}) + 1);
}

int main() {
#ifdef FIXED
    const int count = std::clamp(int(std::thread::hardware_concurrency()), 1, ROWS);
#else
    const int count = ROWS;
#endif
    pthread_barrier_t step_done;
    pthread_barrier_init(&step_done, nullptr, count);
    std::vector<std::thread> threads;
    for (int i = 0; i < count; i++)
        threads.emplace_back([&, i] {
            for (int step = 0; step < STEPS; step++) {
                for (int y = i * ROWS / count; y < (i + 1) * ROWS / count; y++)
                    grow_row(step, y + 1);
                pthread_barrier_wait(&step_done);
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    std::printf("%d\n", maps[0][ROWS / 2][WIDTH / 2]);
}
