/* Programs before and after a change whose effect is known. The scene's argument makes the change. */
#include "work.h"

#include <pthread.h>
#include <unistd.h>
#include <whyslow.h>

#ifndef PADDING
#define PADDING 1
#endif
#ifdef INLINED
#define HELPER INLINE
#else
#define HELPER APART static
#endif

static double number(const char *text) {
    return text ? strtod(text, NULL) : 0;
}

/* It moves the code after it. */
APART void padding(void);
APART void padding(void) {
    __asm__ volatile(".rept %c0; nop; .endr" : : "i"(PADDING));
}

APART static void steady(void) {
    WORK(0.04);
}

HELPER void changing(double seconds) {
    WORK(seconds);
}

APART static void step(double seconds) {
    changing(seconds);
    STAY();
}

SCENE(parts) {
    padding();
    whyslow_tic("read");
    steady();
    whyslow_toc();
    whyslow_tic(arguments[0] && arguments[1] ? arguments[1] : "filter");
    step(number(arguments[0]));
    whyslow_toc();
}

/* However quick its work is, it keeps to its frame rate. */
SCENE(paced) {
    double start = seconds_by(CLOCK_MONOTONIC);
    step(number(arguments[0]));
    double left = start + 0.25 - seconds_by(CLOCK_MONOTONIC);
    usleep(left > 0 ? (useconds_t)(1e6 * left) : 0);
    STAY();
}

static void *step_aside(void *unused) {
    step(0.1);
    return unused;
}

SCENE(handed_over) {
    pthread_t thread;
    steady();
    if (number(arguments[0]) == 0)
        step_aside(NULL);
    else if (!pthread_create(&thread, NULL, step_aside, NULL))
        pthread_join(thread, NULL);
}

static int wanted_threads(void) {
    return (int)number(getenv("OMP_NUM_THREADS"));
}

/* Each stage has the same work at any number of threads. */
SCENE(scaling) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int threads = wanted_threads();
    whyslow_tic("even");
#pragma omp parallel
    WORK(0.1 / threads);
    whyslow_toc();
    whyslow_tic("alone");
    WORK(0.05);
    whyslow_toc();
    whyslow_tic("lopsided");
#pragma omp parallel for schedule(static)
    for (int piece = 0; piece < 2; piece++)
        WORK(piece ? 0.085 : 0.015);
    whyslow_toc();
    whyslow_tic("locked");
#pragma omp parallel for schedule(dynamic)
    for (int piece = 0; piece < 8; piece++) {
        pthread_mutex_lock(&lock);
        WORK(0.01);
        pthread_mutex_unlock(&lock);
    }
    whyslow_toc();
    whyslow_tic("napping");
    usleep(40000);
    whyslow_toc();
}

SCENE(fixed_threads) {
#pragma omp parallel num_threads((int)number(arguments[0]))
    WORK(0.05);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"parts", parts},
                                          {"paced", paced},
                                          {"handed_over", handed_over},
                                          {"scaling", scaling},
                                          {"fixed_threads", fixed_threads},
                                          {0}};
    return play_scene(scenes, count, words);
}
