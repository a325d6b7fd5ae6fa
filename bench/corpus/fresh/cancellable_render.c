/* Plots an attractor in a tight loop that reads an atomic cancel flag on every turn, as a spin would. Every
 * turn does work.
 * cause: scalar-compute
 * innocent
 * build: gcc -O2 */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

enum { SIDE = 96, POINTS = 350000000 };
static atomic_int is_cancelled;
static unsigned char plot[SIDE][SIDE];

static void cancel(int signal_number) {
    is_cancelled = signal_number;
}

int main(void) {
    signal(SIGINT, cancel);
    double x = 0, y = 0;
    for (int point = 0; point < POINTS && !atomic_load(&is_cancelled); point++) {
        double next_x = 1 - 1.4 * x * x + y;
        y = 0.3 * x;
        x = next_x;
        plot[(int)(y * 100 + 48)][(int)(x * 32 + 48)] = 255;
    }
    int lit = 0;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            lit += plot[row][column] != 0;
    printf("%d\n", lit);
}
