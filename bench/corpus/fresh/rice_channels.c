/* Sizes the adaptive Rice code of a large RGBA image, a channel at a time. It skips through more than the
 * caches hold, but the arithmetic sets the pace.
 * cause: scalar-compute
 * innocent
 * build: clang -O3 */
#include <stdint.h>
#include <stdio.h>

enum { PIXELS = 4000 * 3000, CHANNELS = 4, RATES = 10 };
static uint8_t image[PIXELS][CHANNELS];

static uint64_t coded_bits(int channel, int rate) {
    uint64_t bits = 0;
    unsigned recent = 0, previous = 0;
    for (int i = 0; i < PIXELS; i++) {
        unsigned value = image[i][channel], step = (value - previous) & 255;
        unsigned folded = (step << 1 ^ -(step >> 7)) & 255;
        int shift = 31 - __builtin_clz(recent >> rate | 1);
        unsigned length = (folded >> shift) + 1 + (unsigned)shift;
        bits += length;
        recent += folded + (length > 16) - (recent >> rate);
        previous = value;
    }
    return bits;
}

int main(void) {
    for (unsigned i = 0; i < PIXELS; i++)
        for (unsigned channel = 0; channel < CHANNELS; channel++)
            image[i][channel] = (uint8_t)(i / 16 + (i * 2654435761u >> (26 + channel)));
    uint64_t fewest = UINT64_MAX;
    for (int rate = 1; rate <= RATES; rate++) {
        uint64_t bits = 0;
        for (int channel = 0; channel < CHANNELS; channel++)
            bits += coded_bits(channel, rate);
        fewest = bits < fewest ? bits : fewest;
    }
    printf("%lu\n", fewest);
}
