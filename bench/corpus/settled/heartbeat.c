/* Follows Collatz sequences, while a background thread sleeps between heartbeats that nobody waits for.
 * cause: scalar-compute
 * innocent
 * build: clang -O2 -pthread */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int beats;

static void *beat(void *unused) {
    while (!usleep(20000))
        beats++;
    return unused;
}

int main(void) {
    pthread_t heart;
    pthread_create(&heart, NULL, beat, NULL);
    pthread_detach(heart);
    long checksum = 0;
    for (unsigned long start = 1; start < 5000000; start++)
        for (unsigned long n = start; n != 1; checksum++)
            n = n & 1 ? 3 * n + 1 : n / 2;
    printf("%ld\n", checksum);
}
