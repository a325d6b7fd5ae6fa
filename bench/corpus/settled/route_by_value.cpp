/* Passes a whole route by value to a function that reads two of its points. The twin passes a reference.
 * cause: copying
 * build: clang++ -O3 */
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Point {
    int x, y;
};
#ifdef FIXED
using Route = const std::vector<Point> &;
#else
using Route = std::vector<Point>;
#endif

__attribute__((noinline)) static int leg_length(Route route, size_t leg) {
    return std::abs(route[leg + 1].x - route[leg].x) + std::abs(route[leg + 1].y - route[leg].y);
}

int main() {
    std::vector<Point> route;
    for (int i = 0; i < 12000; i++)
        route.push_back({i * 7 % 900, i * 11 % 700});
    long checksum = 0;
    for (int lap = 0; lap < 45; lap++)
        for (size_t leg = 0; leg + 1 < route.size(); leg++)
            checksum += leg_length(route, leg); /* guilty */
    std::printf("%ld\n", checksum);
}
