/* Counts packets by flow in a large open-addressed hash table. The twin prefetches the slots of later
 * packets.
 * cause: irregular-access
 * build: clang++ -O2 */
#include <cstdint>
#include <cstdio>
#include <vector>

struct Flow {
    uint64_t key, packets;
};
constexpr uint64_t SLOTS = 1 << 23, FLOWS = 1 << 22, PACKETS = 30000000;

static uint64_t flow_of(uint64_t packet) {
    uint64_t mixed = (packet % FLOWS + 1) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
}

int main() {
    std::vector<Flow> table(SLOTS);
    uint64_t checksum = 0;
    for (uint64_t packet = 0; packet < PACKETS; packet++) {
#ifdef FIXED
        __builtin_prefetch(&table[flow_of(packet + 16) >> 41]);
#endif
        uint64_t key = flow_of(packet), slot = key >> 41;
        while (table[slot].key && table[slot].key != key) /* guilty */
            slot = (slot + 1) % SLOTS;
        table[slot].key = key;
        checksum += ++table[slot].packets;
    }
    std::printf("%lu\n", checksum);
}
