/* Two OpenMP threads draw half of a fractal each, and one half has nearly all the work. The twin deals out
 * rows.
 * cause: load-imbalance
 * build: gcc -O2 -fopenmp */
#include <stdio.h>

enum { SIDE = 400, FRAMES = 14, LIMIT = 500 };

static int escape_time(double real, double imaginary) {
    double x = 0, y = 0;
    int steps = 0;
    for (; steps < LIMIT && x * x + y * y < 4; steps++) {
        double next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    return steps;
}

int main(void) {
    long checksum = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
#ifdef FIXED
#pragma omp parallel for num_threads(2) reduction(+ : checksum) schedule(dynamic)
#else
#pragma omp parallel for num_threads(2) reduction(+ : checksum) schedule(static)
#endif
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++)
                checksum += escape_time(-1.2 + 1.6 * x / SIDE, 1.8 * y / SIDE + frame * 1e-3);
    }
    printf("%ld\n", checksum);
}
