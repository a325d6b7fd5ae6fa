/* OpenMP threads meter an image, each into its own element of a small array. The twin meters into a local,
 * and stores it once.
 * cause: false-sharing
 * build: gcc -O2 -fopenmp */
#include <omp.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 480, FRAMES = 1200, THREADS = 2, ZONES = 4 };
struct meter {
    unsigned zone_pixels[ZONES], light;
};
static unsigned char image[HEIGHT][WIDTH];
static _Alignas(64) struct meter meters[THREADS];

static void meter_row(const unsigned char *row, struct meter *meter) {
    for (int x = 0; x < WIDTH; x++) {
        meter->zone_pixels[row[x] * ZONES / 256]++; /* guilty */
        meter->light += row[x];                     /* guilty */
    }
}

int main(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            image[y][x] = (unsigned char)(x * 67 + y);
#pragma omp parallel num_threads(THREADS)
    {
        struct meter *meter = &meters[omp_get_thread_num()];
#ifdef FIXED
        meter = &(struct meter){0};
#endif
        for (int frame = 0; frame < FRAMES; frame++) {
#pragma omp for nowait
            for (int y = 0; y < HEIGHT; y++)
                meter_row(image[y], meter);
        }
        meters[omp_get_thread_num()] = *meter;
    }
    printf("%u %u\n", meters[0].light + meters[1].light, meters[0].zone_pixels[0] + meters[1].zone_pixels[0]);
}
