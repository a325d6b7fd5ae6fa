/* Steps a heat equation on 24 OpenMP threads for each core. The twin has one thread for each core.
 * cause: oversubscription
 * build: gcc -O3 -fopenmp */
#include <stdio.h>
#include <unistd.h>

enum { SIDE = 770, STEPS = 1800 };
#ifdef FIXED
enum { THREADS_PER_CORE = 1 };
#else
enum { THREADS_PER_CORE = 24 };
#endif
static float plates[2][SIDE][SIDE];

int main(void) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            plates[0][y][x] = plates[1][y][x] = (float)(20 + (x ^ y) % 50);
    for (int step = 0; step < STEPS; step++) {
        float(*old)[SIDE] = plates[step % 2], (*next)[SIDE] = plates[1 - step % 2];
#pragma omp parallel for num_threads(THREADS_PER_CORE *(int)sysconf(_SC_NPROCESSORS_ONLN))
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                next[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
    }
    printf("%.3f\n", plates[0][SIDE / 2][SIDE / 2]);
}
