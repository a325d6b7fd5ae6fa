/* Relays a frame through a ring of stage threads, one more than there are cores. Each spins until its turn.
 * The twin waits on a semaphore.
 * cause: spin-wait
 * build: gcc -O2 -pthread */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { PIXELS = 640 * 480, TURNS = 600, MOST_STAGES = 256 };
static unsigned char frame[PIXELS];
static int stage_count;
static struct stage {
    _Alignas(64) atomic_int has_frame;
    sem_t arrived;
    pthread_t thread;
} stages[MOST_STAGES];

static void take_frame(struct stage *stage) {
#ifdef FIXED
    sem_wait(&stage->arrived);
#else
    while (!atomic_load_explicit(&stage->has_frame, memory_order_acquire)) /* guilty */
        continue;
    stage->has_frame = 0;
#endif
}

static void give_frame(struct stage *stage) {
#ifdef FIXED
    sem_post(&stage->arrived);
#else
    stage->has_frame = 1;
#endif
}

static void *run_stage(void *argument) {
    struct stage *stage = argument;
    int index = (int)(stage - stages);
    for (int turn = 0; turn < TURNS / stage_count; turn++) {
        take_frame(stage);
        unsigned level = (unsigned)turn;
        for (int i = 0; i < PIXELS; i++) {
            level = (3 * level + frame[i]) / 4 + 1;
            frame[i] = (unsigned char)level;
        }
        give_frame(&stages[(index + 1) % stage_count]);
    }
    return NULL;
}

int main(void) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    stage_count = cores < MOST_STAGES ? (int)cores + 1 : MOST_STAGES;
    for (int i = 0; i < stage_count; i++)
        sem_init(&stages[i].arrived, 0, 0);
    for (int i = 0; i < stage_count; i++)
        if (pthread_create(&stages[i].thread, NULL, run_stage, &stages[i]))
            return 1;
    give_frame(&stages[0]);
    for (int i = 0; i < stage_count; i++)
        pthread_join(stages[i].thread, NULL);
    printf("%d\n", frame[PIXELS / 2]);
}
