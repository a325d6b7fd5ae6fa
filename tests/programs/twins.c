/* Two functions with identical code, of which one runs, and a function with two names. */
#include "work.h"

#ifndef TWIN
#define TWIN __attribute__((noinline))
#endif

TWIN unsigned long never_called(unsigned long steps);
TWIN unsigned long really_hot(unsigned long steps);
void aliased(void), only_jumps(void);

/* GCC leaves a jump in the place of a long public twin, and a copy in the place of a shorter one. */
#define STIR(steps) value = (value ^ value >> 3) * (steps)
#ifdef SHORTER
#define STEP(steps) STIR(steps), STIR(steps), STIR(steps)
#else
#define STEP(steps) STIR(steps), STIR(3), STIR(steps), STIR(5), STIR(steps), STIR(9), STIR(steps), STIR(11)
#endif
#define BODY(steps)                                                                                          \
    unsigned long value = 1;                                                                                 \
    for (; steps; steps--)                                                                                   \
        STEP(steps), value++;                                                                                \
    return value

TWIN unsigned long never_called(unsigned long steps) {
    BODY(steps);
}

TWIN unsigned long really_hot(unsigned long steps) {
    BODY(steps);
}

APART void aliased(void) {
    WORK(0.05); /* aliased's line */
}
void second_name(void) __attribute__((weak, alias("aliased")));
#ifdef STRONG_ALIAS
void third_name(void) __attribute__((alias("aliased")));
#endif

APART void only_jumps(void) {
    aliased();
}

int main(int count, char **words) {
    only_jumps();
    unsigned long steps = (unsigned long)count * 10000000;
    return (words[1] ? never_called(steps + 1) : really_hot(steps)) == 7;
}
