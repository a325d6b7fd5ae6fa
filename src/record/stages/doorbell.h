/* Lets the program wake the recorder. It has only a futex to do that with, so a thread turns that into a
 * descriptor. */
#pragma once
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct doorbell {
    int fd; /* readable once it has rung; -1 if there is none, and then the program waits a little longer */
    uint32_t *futex;
    pthread_t thread;
    bool is_ending;
};

void doorbell_start(uint32_t *futex, struct doorbell *doorbell);
void doorbell_silence(const struct doorbell *doorbell);
void doorbell_stop(struct doorbell *doorbell);
void futex_wake_all(uint32_t *futex);
