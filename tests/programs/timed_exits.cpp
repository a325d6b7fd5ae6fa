// Functions for `--stage` that end in awkward ways, or that whyslow finds already running.
#include "work.h"

#include <pthread.h>
#include <unistd.h>

extern "C" {
void may_throw(int turn), nap(), hands_over(), early(), served();

APART void may_throw(int turn) {
    usleep(1000);
    if (turn % 4 == 0)
        throw turn;
}

APART void nap() {
    usleep(1000);
}

APART void hands_over() {
    nap();
}

APART void early() {
    STAY();
}

APART void served() {
    usleep(500);
    STAY();
}
}

#ifdef AS_LIBRARY
__attribute__((constructor)) static void on_load() {
    early();
}
#else
static void *serve(void *unused) {
    for (int i = 0; i < 25; i++)
        served();
    return unused;
}

static pthread_barrier_t go;

static void *serve_later(void *unused) {
    pthread_barrier_wait(&go);
    return serve(unused);
}

// For each line of input: 25 calls on a thread that has been waiting, and 25 on a new one.
static void obey_input() {
    pthread_barrier_init(&go, nullptr, 2);
    for (pthread_t waiting, fresh;;) {
        pthread_create(&waiting, nullptr, serve_later, nullptr);
        puts("ready");
        fflush(stdout);
        if (getchar() == EOF)
            return;
        pthread_barrier_wait(&go);
        pthread_create(&fresh, nullptr, serve, nullptr);
        pthread_join(waiting, nullptr);
        pthread_join(fresh, nullptr);
    }
}

int main(int count, char **) {
    if (count > 1) {
        obey_input();
        return 0;
    }
    early();
    for (int turn = 0; turn < 20; turn++) {
        try {
            may_throw(turn);
        } catch (int) {
            usleep(100000);
        }
    }
    for (int turn = 0; turn < 20; turn++) {
        hands_over();
        STAY();
        nap();
    }
}
#endif
