/* Looks up random times in a large sorted log with std::lower_bound. The twin sorts the queries first.
 * cause: irregular-access
 * build: g++ -O3 */
#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

constexpr long ENTRIES = 14000000, QUERIES = 1500000;

int main() {
    std::vector<long> log(ENTRIES), queries(QUERIES);
    for (long i = 0; i < ENTRIES; i++)
        log[i] = 10 * i + i % 7;
    std::minstd_rand random;
    for (long &query : queries)
        query = long(random()) % (10 * ENTRIES);
#ifdef FIXED
    std::sort(queries.begin(), queries.end());
#endif
    long checksum = 0;
    for (long query : queries)
        checksum += std::lower_bound(log.begin(), log.end(), query) - log.begin(); /* guilty */
    std::printf("%ld\n", checksum);
}
