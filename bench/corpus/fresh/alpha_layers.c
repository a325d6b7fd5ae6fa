/* Lays translucent layers over a tile, dividing by 255 for each pixel. The compiler turns the division into
 * vector multiplications.
 * cause: vector-compute
 * innocent
 * build: gcc -O3 */
#include <stdint.h>
#include <stdio.h>

enum { PIXELS = 128 * 64, LAYERS = 6, REPAINTS = 160000 };
static struct layer { uint8_t ink[PIXELS], alpha[PIXELS]; } layers[LAYERS];
static uint8_t tile[PIXELS];

static void lay_over(const struct layer *layer) {
    for (int i = 0; i < PIXELS; i++) {
        uint16_t mixed = (uint16_t)(layer->ink[i] * layer->alpha[i] + tile[i] * (255 - layer->alpha[i]));
        tile[i] = (uint8_t)(mixed / 255);
    }
}

int main(void) {
    for (int depth = 0; depth < LAYERS; depth++)
        for (int i = 0; i < PIXELS; i++) {
            layers[depth].ink[i] = (uint8_t)(i * (depth + 3));
            layers[depth].alpha[i] = (uint8_t)(i / 64 + depth);
        }
    long checksum = 0;
    for (int repaint = 0; repaint < REPAINTS; repaint++) {
        for (int depth = 0; depth < LAYERS; depth++)
            lay_over(&layers[depth]);
        checksum += tile[repaint % PIXELS];
    }
    printf("%ld\n", checksum);
}
