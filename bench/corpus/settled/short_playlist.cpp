/* Walks a shuffled std::list again and again. It chases pointers, but the list fits the first cache.
 * cause: scalar-compute
 * innocent
 * build: clang++ -O3 */
#include <cstdio>
#include <list>
#include <random>

int main() {
    std::minstd_rand random;
    std::list<unsigned> tracks;
    for (int i = 0; i < 500; i++)
        tracks.push_back(unsigned(random()));
    tracks.sort();
    unsigned checksum = 0;
    for (int play = 0; play < 1100000; play++)
        for (unsigned track : tracks)
            checksum = (checksum ^ checksum >> 7) * 33 + track;
    std::printf("%u\n", checksum);
}
