/* Two threads match a template, claiming rows from one atomic counter and locking to post each row's best.
 * Both are rare beside the arithmetic.
 * cause: vector-compute
 * innocent
 * build: clang++ -O3 -pthread */
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <thread>

constexpr int WIDTH = 512, HEIGHT = 256, PATCH = 32, FRAMES = 60;
static int16_t scene[HEIGHT + PATCH][WIDTH + PATCH], patch[PATCH][PATCH];

static int best_in_row(int y) {
    int scores[WIDTH] = {};
    for (int dy = 0; dy < PATCH; dy++)
        for (int dx = 0; dx < PATCH; dx++)
            for (int x = 0; x < WIDTH; x++)
                scores[x] += scene[y + dy][x + dx] * patch[dy][dx];
    return *std::max_element(scores, scores + WIDTH);
}

int main() {
    for (int y = 0; y < HEIGHT + PATCH; y++)
        for (int x = 0; x < WIDTH + PATCH; x++)
            scene[y][x] = int16_t(x * y % 251 - 125);
    for (int y = 0; y < PATCH; y++)
        std::copy_n(&scene[100 + y][200], PATCH, patch[y]);
    std::atomic<int> next_row{0};
    std::mutex posting;
    int best = 0;
    auto search = [&] {
        for (int row = next_row++; row < FRAMES * HEIGHT; row = next_row++) {
            int score = best_in_row(row % HEIGHT);
            std::lock_guard<std::mutex> guard(posting);
            best = std::max(best, score);
        }
    };
    std::thread helper(search);
    search();
    helper.join();
    std::printf("%d\n", best);
}
