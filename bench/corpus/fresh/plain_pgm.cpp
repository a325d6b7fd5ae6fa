/* Saves an image as a plain-text PGM file, with std::endl after each pixel. The twin writes a newline, and
 * leaves flushing to the stream.
 * cause: system-calls
 * build: g++ -O3 */
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <unistd.h>

constexpr int WIDTH = 1280, HEIGHT = 960;

static void save(std::ostream &file) {
    file << "P2\n" << WIDTH << ' ' << HEIGHT << "\n255\n";
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
#ifdef FIXED
            file << ((x ^ y) & 255) << '\n';
#else
            file << ((x ^ y) & 255) << std::endl; /* guilty */
#endif
}

int main() {
    char path[] = "/tmp/image-XXXXXX";
    if (mkstemp(path) < 0)
        return 1;
    std::ofstream file(path, std::ios::app);
    unlink(path);
    save(file);
    std::printf("%ld\n", long(file.tellp()));
    return !file;
}
