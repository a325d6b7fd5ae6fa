/* Built twice, with two values of NAME, it gives two functions at one address. */
#include <stdio.h>

#ifdef HOOKS
static long entries;

void __cyg_profile_func_enter(void *function, void *site) {
    entries += function && site;
}

__attribute__((destructor)) static void tell(void) {
    printf("truth entries %ld\n", entries);
}
#else
#ifndef COUNTER
#define COUNTER counter
#endif
volatile int COUNTER;

__attribute__((noinline)) static void NAME(void) {
    COUNTER++;
}

__attribute__((constructor)) static void on_load(void) {
    NAME();
}

/* The loader calls this before the agent can work. */
__attribute__((used)) static void (*choose(void))(void) {
    return NAME;
}
static void chosen(void) __attribute__((ifunc("choose")));

void enter(int count);
void enter(int count) {
    while (count--)
        chosen();
    COUNTER++;
}
#endif
