/* A worker for each core renders tiles, while the main thread polls their progress. The twin only joins
 * them.
 * cause: spin-wait
 * build: clang++ -O2 -pthread */
#include <atomic>
#include <cstdio>
#include <thread>
#include <vector>

static const unsigned cores = std::thread::hardware_concurrency(), tiles = 300 * cores;
static std::atomic<unsigned> taken, finished, checksum;

static void render() {
    for (unsigned tile; (tile = taken++) < tiles; finished++) {
        unsigned noise = tile + 1;
        for (int ray = 0; ray < 1500000; ray++)
            noise = (noise ^ noise >> 13) * 0x5bd1e995;
        checksum += noise;
    }
}

int main() {
    std::vector<std::thread> workers;
    for (unsigned i = 0; i < cores; i++)
        workers.emplace_back(render);
#ifndef FIXED
    while (finished.load() < tiles) /* guilty */
        continue;
#endif
    for (std::thread &worker : workers)
        worker.join();
    std::printf("%u\n", checksum.load());
}
