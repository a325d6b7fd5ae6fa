/* A little of all that an export holds: stages, frames, threads, waits, inlined code, recursion and a cycle.
 */
#include "work.h"

#include <pthread.h>
#include <unistd.h>
#include <whyslow.h>

INLINE void mix(void) {
    CRUNCH(3000000); /* the mixing */
}

APART static void unpack(void) {
    mix(); /* the call of mix */
}

APART static void smooth(void) {
    CRUNCH(2000000);
}

APART static void pong(int depth);

// NOLINTNEXTLINE(misc-no-recursion)
APART static void ping(int depth) {
    smooth();
    if (depth)
        pong(depth - 1);
    STAY();
}

// NOLINTNEXTLINE(misc-no-recursion)
APART static void pong(int depth) {
    CRUNCH(5000000);
    ping(depth);
    STAY();
}

// NOLINTNEXTLINE(misc-no-recursion)
APART static void descend(int depth) {
    CRUNCH(5000000);
    if (depth)
        descend(depth - 1);
    STAY();
}

APART static void *help(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    WORK(0.04);
    return unused;
}

#ifdef ODDITIES
static void *idle(void *unused) {
    return unused;
}
#endif

/* Each argument names one more stage. */
int main(int count, char **words) {
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    for (int frame = 0; frame < 20; frame++) {
        whyslow_tic("decode");
        unpack(); /* the call of unpack */
        whyslow_toc();
        whyslow_tic("filter");
        whyslow_tic("blur");
        smooth();
        whyslow_toc();
        usleep(3000);
        whyslow_toc();
        whyslow_frame();
    }
#ifdef ODDITIES
    for (int i = 0; i < 2000; i++) {
        pthread_t brief;
        pthread_create(&brief, NULL, idle, NULL);
        pthread_join(brief, NULL);
    }
    whyslow_tic("early");
    smooth();
    {
        WHYSLOW_STAGE("late");
        smooth();
        whyslow_toc();
        smooth();
    }
#endif
    ping(4);
    descend(5);
    for (int i = 1; i < count; i++) {
        WHYSLOW_STAGE(words[i]);
        WORK(0.02);
    }
    return pthread_join(helper, NULL);
}
