/* Two threads hash blocks while they hold the lock of a shared total. The twin hashes before it takes the
 * lock.
 * cause: lock-contention
 * build: g++ -O2 -pthread */
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <thread>

constexpr uint64_t BLOCKS = 2000, BLOCK_BYTES = 200000;
static std::mutex registry_lock;
static uint64_t registry;

static uint64_t digest(uint64_t block) {
    uint64_t hash = block;
    for (uint64_t i = 0; i < BLOCK_BYTES; i++)
        hash = (hash ^ (i & 255)) * 0x100000001b3;
    return hash;
}

static void register_blocks(uint64_t first) {
    for (uint64_t block = first; block < first + BLOCKS; block++) {
#ifdef FIXED
        volatile uint64_t hash = digest(block);
        std::lock_guard<std::mutex> guard(registry_lock);
        registry += hash;
#else
        std::lock_guard<std::mutex> guard(registry_lock); /* guilty */
        registry += digest(block);
#endif
    }
}

int main() {
    std::thread one(register_blocks, 0), other(register_blocks, BLOCKS);
    one.join();
    other.join();
    std::printf("%lu\n", registry);
}
