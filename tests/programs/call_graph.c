/* A fixed amount of work, with a known call graph, for tools that count. The argument scales it. */
#include "work.h"

enum { LINE_SIZE = 64, LINE_COUNT = 20000 };

static char lines[LINE_COUNT][LINE_SIZE];

APART static void shared(uint32_t steps) {
    CRUNCH(steps); /* shared's line */
}

/* Three quarters of shared's work, in one of its 101 calls. */
APART static void once(uint32_t steps) {
    shared(300 * steps);
    STAY();
}

APART static void often(uint32_t steps) {
    for (int call = 0; call < 100; call++)
        shared(steps); /* often's call */
}

APART static void descend(int depth, uint32_t steps) { // NOLINT(misc-no-recursion)
    if (depth)
        descend(depth - 1, steps);
    else
        CRUNCH(200 * steps);
    STAY();
}

APART static void misses(void) {
    for (int line = 0; line < LINE_COUNT; line++)
        (void)*(volatile char *)lines[line];
}

APART static void tiny(void) {
    STAY();
}

int main(int count, char **words) {
    uint32_t steps = count > 1 ? (uint32_t)strtoul(words[1], NULL, 10) : 1000;
    once(steps);
    often(steps);
    descend(9, steps);
    misses();
    for (long left = count > 2 ? strtol(words[2], NULL, 10) : 0; left > 0; left--)
        tiny();
    return 0;
}
