/* Two workers each count their own bytes, in neighbouring atomic counters. The twin pads the counters.
 * cause: false-sharing
 * build: gcc -O2 -pthread */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MESSAGES = 60000000 };
static _Alignas(128) struct statistics {
#ifdef FIXED
    _Alignas(128)
#endif
        atomic_ulong bytes;
} statistics[2];

static void *serve(void *argument) {
    struct statistics *mine = argument;
    for (unsigned message = 0; message < MESSAGES; message++)
        atomic_fetch_add_explicit(&mine->bytes, message & 1023, memory_order_relaxed); /* guilty */
    return NULL;
}

int main(void) {
    pthread_t workers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&workers[i], NULL, serve, &statistics[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(workers[i], NULL);
    printf("%lu\n", statistics[0].bytes + statistics[1].bytes);
}
