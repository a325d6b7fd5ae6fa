/* For ARM, with no C library, so that a recording needs no other file. left does three times right's work. */
#define APART __attribute__((noinline))

APART static void leaf(unsigned steps) {
    for (unsigned value = 1; steps; steps--, value = value * 69069 + 1)
        __asm__ volatile("" : "+r"(value));
}

APART static void middle(unsigned steps) {
    volatile char frame[100];
    frame[0] = 0;
    leaf(steps);
    frame[1] = frame[0];
}

APART static void left(void) {
    middle(1500000);
    __asm__ volatile("");
}

APART static void right(void) {
    middle(500000);
    __asm__ volatile("");
}

void start(void);
void start(void) {
    for (int round = 0; round < 200; round++) {
        left();
        right();
    }
    __builtin_trap();
}
