/* Finds the edit distance between two long strings, in a debug build.
 * cause: unoptimized-build
 * build: g++ -O0
 * fixed: g++ -O2 */
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

static int edit_distance(const std::string &from, const std::string &to) {
    std::vector<int> above(to.size() + 1), row(to.size() + 1);
    std::iota(above.begin(), above.end(), 0);
    for (size_t i = 0; i < from.size(); i++) {
        row[0] = int(i) + 1;
        for (size_t j = 0; j < to.size(); j++)
            row[j + 1] = std::min(std::min(row[j], above[j + 1]) + 1, above[j] + (from[i] != to[j]));
        row.swap(above);
    }
    return above.back();
}

int main() {
    std::string from, to;
    for (unsigned i = 0; i < 7500; i++) {
        from += "ACGT"[i * 2654435761u >> 30];
        to += "ACGT"[i * i * 40503u >> 30];
    }
    std::printf("%d\n", edit_distance(from, to));
}
