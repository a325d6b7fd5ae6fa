/* Finds each pixel's brightest value in a stack of frames, one pixel at a time, in a stripped build. The
 * twin goes a frame at a time.
 * cause: strided-access
 * build: gcc -O3 -s */
#include <stdint.h>
#include <stdio.h>

enum { FRAMES = 240, PIXELS = 512 * 384, NIGHTS = 5 };
static uint16_t stack[FRAMES][PIXELS], trails[PIXELS];

static void keep_brighter(int frame, int pixel) {
    uint16_t value = stack[frame][pixel];
    trails[pixel] = value > trails[pixel] ? value : trails[pixel];
}

int main(void) {
    for (unsigned frame = 0; frame < FRAMES; frame++)
        for (unsigned pixel = 0; pixel < PIXELS; pixel++)
            stack[frame][pixel] = (uint16_t)((pixel + 1) * (frame + 3) & 0x3fff);
    long checksum = 0;
    for (int night = 0; night < NIGHTS; night++) {
        stack[night][night] = 0x7000;
#ifdef FIXED
        for (int frame = 0; frame < FRAMES; frame++)
            for (int pixel = 0; pixel < PIXELS; pixel++)
                keep_brighter(frame, pixel);
#else
        for (int pixel = 0; pixel < PIXELS; pixel++)
            for (int frame = 0; frame < FRAMES; frame++)
                keep_brighter(frame, pixel);
#endif
        checksum += trails[night] + trails[PIXELS - 1 - night];
    }
    printf("%ld\n", checksum);
}
