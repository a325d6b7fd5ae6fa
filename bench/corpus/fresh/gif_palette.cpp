/* The first frame of a GIF finds the nearest palette entry for every colour there is, and later frames only
 * look it up. The twin finds just those that it meets.
 * cause: warm-up
 * build: clang++ -O2 */
#include <array>
#include <cstdint>
#include <cstdio>
#include <vector>
#include <whyslow.h>

constexpr int LEVELS = 128, COLOURS = LEVELS * LEVELS * LEVELS, UNKNOWN = -1;
static std::array<std::array<int, 3>, 256> palette;

static int16_t nearest_entry(int colour) {
    int best = 0, least = INT32_MAX;
    for (int entry = 0; entry < int(palette.size()); entry++) {
        int red = palette[entry][0] - colour / (LEVELS * LEVELS),
            green = palette[entry][1] - colour / LEVELS % LEVELS, blue = palette[entry][2] - colour % LEVELS;
        int distance = 3 * red * red + 4 * green * green + 2 * blue * blue;
        best = distance < least ? entry : best;
        least = distance < least ? distance : least;
    }
    return int16_t(best);
}

static std::vector<int16_t> make_table() {
    std::vector<int16_t> table(COLOURS, UNKNOWN);
#ifndef FIXED
    for (int colour = 0; colour < COLOURS; colour++)
        table[colour] = nearest_entry(colour);
#endif
    return table;
}

static void quantize(const std::vector<int> &frame, std::vector<uint8_t> &entries) {
    WHYSLOW_STAGE("quantize");
    static std::vector<int16_t> table = make_table();
    for (size_t i = 0; i < frame.size(); i++) {
        int16_t &entry = table[frame[i]];
        if (entry == UNKNOWN)
            entry = nearest_entry(frame[i]);
        entries[i] = uint8_t(entry);
    }
}

static void draw(std::vector<int> &frame, int number) {
    WHYSLOW_STAGE("draw");
    for (size_t i = 0; i < frame.size(); i++)
        frame[i] = int(i / 8 + 64 * number);
}

int main() {
    for (int entry = 0; entry < int(palette.size()); entry++)
        palette[entry] = {entry / 32 * 18, entry / 4 % 8 * 18, entry % 4 * 42};
    std::vector<int> frame(640 * 480);
    std::vector<uint8_t> entries(frame.size());
    long checksum = 0;
    for (int number = 0; number < 120; number++) {
        draw(frame, number);
        quantize(frame, entries);
        checksum += entries[1000 * number];
        whyslow_frame();
    }
    std::printf("%ld\n", checksum);
}
