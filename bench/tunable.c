/* tunable STEPS does that much arithmetic in two functions, and prints the seconds that it took. */
#include "../tests/programs/work.h"

APART static void first_part(uint32_t steps) {
    CRUNCH(steps);
}

APART static void second_part(uint32_t steps) {
    CRUNCH(steps);
}

int main(int count, char **words) {
    enum { FRAMES = 10 };
    uint32_t steps = count > 1 ? (uint32_t)(strtoull(words[1], NULL, 10) / FRAMES / 4) : 0;
    double start = seconds_by(CLOCK_MONOTONIC);
    for (int frame = 0; frame < FRAMES; frame++) {
        first_part(steps);
        second_part(3 * steps);
    }
    printf("%f\n", seconds_by(CLOCK_MONOTONIC) - start);
}
