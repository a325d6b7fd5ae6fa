/* Paints each frame on a new canvas, so large that malloc maps it afresh. The twin keeps one canvas.
 * cause: page-faults
 * build: clang -O3 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIXELS = 3840 * 2400, FRAMES = 40 };

__attribute__((noinline)) static void paint_gradient(uint32_t *canvas, uint32_t shade) {
    for (uint32_t i = 0; i < PIXELS; i++)
        canvas[i] = shade + i; /* guilty */
}

int main(void) {
    unsigned long checksum = 0;
    uint32_t *canvas = NULL;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
#ifndef FIXED
        free(canvas);
        canvas = NULL;
#endif
        if (!canvas)
            canvas = malloc(PIXELS * sizeof *canvas);
        paint_gradient(canvas, frame);
        checksum += canvas[frame + 1000];
    }
    free(canvas);
    printf("%lu\n", checksum);
}
