/* threads idle|busy|switching|brief COUNT SECONDS: threads that are hard on a profiler. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2];
static long count;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void crunch(uint32_t steps) {
    for (uint32_t value = 1; steps; steps--, value = value * 69069 + 1)
        __asm__ volatile("" : "+r"(value));
}

static void *idle(void *unused) {
    pause();
    return unused;
}

/* Or the first would keep the rest from being started. */
static pthread_rwlock_t start_line = PTHREAD_RWLOCK_INITIALIZER;

static void *busy(void *unused) {
    pthread_rwlock_rdlock(&start_line);
    for (;;)
        crunch(1000000);
    return unused;
}

static void *brief(void *unused) {
    crunch(200000);
    return unused;
}

static void *answer(void *unused) {
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        ;
    return unused;
}

int main(int word_count, char **words) {
    if (word_count != 4 || pipe(there) || pipe(back))
        return 2;
    count = strtol(words[2], NULL, 10);
    pthread_t thread;
    double start = seconds_now();
    if (!strcmp(words[1], "switching")) {
        pthread_create(&thread, NULL, answer, NULL);
        for (char byte = 0; count > 0 && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;)
            count -= 2;
    }
    pthread_rwlock_wrlock(&start_line);
    for (; count > 0; count--) {
        pthread_create(&thread, NULL,
                       !strcmp(words[1], "idle")   ? idle
                       : !strcmp(words[1], "busy") ? busy
                                                   : brief,
                       NULL);
        if (!strcmp(words[1], "brief"))
            pthread_join(thread, NULL);
    }
    pthread_rwlock_unlock(&start_line);
    sleep((unsigned)strtol(words[3], NULL, 10));
    printf("seconds: %.4f\n", seconds_now() - start);
    return 0;
}
