/* Turns a 24-megapixel colour photo on its side, pixel by pixel. The twin turns it in tiles.
 * cause: strided-access
 * build: clang++ -O2 -lopencv_core */
#include <cstdio>
#include <opencv2/core.hpp>

static void turn_region(const cv::Mat4b &photo, cv::Mat4b &turned, cv::Rect region) {
    for (int y = region.y; y < region.br().y; y++) {
        cv::Vec4b *out = turned[y];
        for (int x = region.x; x < region.br().x; x++)
            out[x] = photo(photo.rows - 1 - x, y); /* guilty */
    }
}

int main() {
    cv::Mat4b photo(4096, 6144, cv::Vec4b(90, 120, 200, 255)), turned(photo.cols, photo.rows);
    long checksum = 0;
    for (int shot = 0; shot < 8; shot++) {
        photo(shot, shot)[0] = uchar(shot);
#ifdef FIXED
        for (int y = 0; y < turned.rows; y += 16)
            for (int x = 0; x < turned.cols; x += 16)
                turn_region(photo, turned, {x, y, 16, 16});
#else
        turn_region(photo, turned, {0, 0, turned.cols, turned.rows});
#endif
        checksum += turned(shot, turned.cols - 1 - shot)[0];
    }
    std::printf("%ld\n", checksum);
}
