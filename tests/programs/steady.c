/* Threads, a child, sleeps and stages, with a result that shows whether any of it was disturbed. */
#include "work.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <whyslow.h>

APART static uint64_t stir(uint64_t value) {
    for (int i = 0; i < 400000; i++) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    return value;
}

static long turn_count = 150;

static void *take_turns(void *sum) {
    for (int turn = 0; turn < turn_count; turn++) {
        WHYSLOW_STAGE("turn");
        *(uint64_t *)sum = stir(*(uint64_t *)sum) + (uint64_t)usleep(1000);
    }
    return NULL;
}

int main(int count, char **words) {
    if (count > 1)
        turn_count = strtol(words[1], NULL, 10);
    printf("%d\n", getpid());
    fflush(stdout);
    uint64_t sums[2] = {1, 2};
    int status = 1;
    pid_t child = fork();
    if (!child)
        _exit((int)(stir(3) % 100));
    pthread_t thread;
    pthread_create(&thread, NULL, take_turns, &sums[1]);
    take_turns(&sums[0]);
    pthread_join(thread, NULL);
    waitpid(child, &status, 0);
    printf("done %llx %d\n", (unsigned long long)(sums[0] ^ sums[1]), status);
    return 0;
}
