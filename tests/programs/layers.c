/* Built three times: a launcher, the library that is the real program, and a library that does its work. The
 * last is named as an allocator for one test, and has a thread of its own, as jemalloc has. */
#include "work.h"

#include <pthread.h>

#ifndef SECONDS
#define SECONDS 0.15
#endif

void application(void), sharpen(void), rotate(void);

#if LAYER == 1
int main(void) {
    application();
    return 0;
}
#elif LAYER == 2
void application(void) {
    sharpen();
    rotate();
    STAY();
}
#else
static void *await_chores(void *unused) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_chore = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&has_chore, &lock);
    return unused;
}

void sharpen(void) {
    pthread_create(&(pthread_t){0}, NULL, await_chores, NULL);
    WORK(SECONDS);
}

void rotate(void) {
    WORK(SECONDS);
}
#endif
