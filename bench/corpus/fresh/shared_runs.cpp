/* Encodes each row of a mask as a std::list of shared pointers to runs. The twin keeps one vector of plain
 * runs.
 * cause: allocation
 * build: clang++ -O2 */
#include <cstdio>
#include <list>
#include <memory>
#include <vector>

struct Run {
    int start, length;
};
constexpr int WIDTH = 1280, HEIGHT = 720;

template <typename Visit> static void each_run(const unsigned char *row, Visit visit) {
    for (int start = 0, x = 1; x < WIDTH; x++)
        if (row[x] != row[start]) {
            visit(Run{start, x - start});
            start = x;
        }
}

static long last_edge(const unsigned char *row) {
#ifdef FIXED
    static std::vector<Run> runs;
    runs.clear();
    each_run(row, [&](Run run) { runs.push_back(run); });
    return runs.back().start + runs.back().length;
#else
    std::list<std::shared_ptr<Run>> runs;
    each_run(row, [&](Run run) { runs.push_back(std::make_shared<Run>(run)); }); /* guilty */
    return runs.back()->start + runs.back()->length;
#endif
} /* guilty */

int main() {
    std::vector<unsigned char> halftone(WIDTH * HEIGHT);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        halftone[i] = (i % WIDTH / 2 + i / WIDTH) % 2;
    long checksum = 0;
    for (int page = 0; page < 80; page++)
        for (int y = 0; y < HEIGHT; y++)
            checksum += last_edge(&halftone[y * WIDTH]);
    std::printf("%ld\n", checksum);
}
