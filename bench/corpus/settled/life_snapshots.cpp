/* Plays the game of life, and now and then allocates and copies a snapshot of the board.
 * cause: vector-compute
 * innocent
 * build: g++ -O3 */
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int SIDE = 256, GENERATIONS = 70000;

static void advance(const uint8_t *__restrict old, uint8_t *__restrict next) {
    for (int i = SIDE + 1; i < SIDE * (SIDE - 1) - 1; i++) {
        const uint8_t *above = old + i - SIDE, *below = old + i + SIDE;
        int around = above[-1] + above[0] + above[1] + below[-1] + below[0] + below[1];
        next[i] = uint8_t((around + old[i - 1] + old[i + 1]) | old[i]) == 3;
    }
}

int main() {
    std::vector<uint8_t> board(SIDE * SIDE), next(SIDE * SIDE), snapshot;
    for (unsigned i = 0; i < board.size(); i++)
        board[i] = uint8_t(i * i * 2654435761u >> 31);
    for (int generation = 0; generation < GENERATIONS; generation++) {
        advance(board.data(), next.data());
        board.swap(next);
        if (generation % 50 == 0)
            snapshot = std::vector<uint8_t>(board);
    }
    std::printf("%d\n", std::accumulate(snapshot.begin(), snapshot.end(), 0));
}
