/* Two threads lock around every update, but each has a shard of its own and never waits.
 * cause: scalar-compute
 * innocent
 * build: clang++ -O2 -pthread */
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <thread>

struct alignas(128) Shard {
    std::mutex lock;
    uint64_t balance = 1;
};

static void post_entries(Shard *shard) {
    for (uint64_t entry = 0; entry < 9000000; entry++) {
        std::lock_guard<std::mutex> guard(shard->lock);
        for (int round = 0; round < 50; round++)
            shard->balance = (shard->balance ^ shard->balance >> 31) * 0x7fb5d329728ea185 + entry;
    }
}

int main() {
    Shard shards[2];
    std::thread one(post_entries, &shards[0]), other(post_entries, &shards[1]);
    one.join();
    other.join();
    std::printf("%lu\n", shards[0].balance + shards[1].balance);
}
