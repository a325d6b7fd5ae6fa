/* Counts the solutions of the queens puzzle on the main thread, while a pool of eight waits for work that
 * never comes.
 * cause: scalar-compute
 * innocent
 * build: g++ -O2 -pthread */
#include <condition_variable>
#include <cstdio>
#include <thread>
#include <vector>

static long placements(unsigned all, unsigned files, unsigned left, unsigned right) {
    long count = files == all;
    for (unsigned open = all & ~(files | left | right); open; open &= open - 1) {
        unsigned queen = open & -open;
        count += placements(all, files | queen, (left | queen) << 1, (right | queen) >> 1);
    }
    return count;
}

int main() {
    std::mutex lock;
    std::condition_variable wake;
    bool is_closing = false;
    std::vector<std::thread> pool;
    for (int i = 0; i < 8; i++)
        pool.emplace_back([&] {
            std::unique_lock<std::mutex> guard(lock);
            wake.wait(guard, [&] { return is_closing; });
        });
    long checksum = placements((1u << 15) - 1, 0, 0, 0);
    lock.lock();
    is_closing = true;
    lock.unlock();
    wake.notify_all();
    for (std::thread &worker : pool)
        worker.join();
    std::printf("%ld\n", checksum);
}
