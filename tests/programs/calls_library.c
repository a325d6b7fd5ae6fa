/* Calls so small a library function that much of the time is in its PLT stub. */
#include "work.h"

int main(void) {
    for (double until = thread_seconds() + 0.3; thread_seconds() < until;)
        for (long i = 0; i < 100000; i++)
            __asm__ volatile("" ::"r"(labs(i)));
    return 0;
}
