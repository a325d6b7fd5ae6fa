/* For ARM boards: stacks of every shape, waits, stages, and work whose cause is known. */
#include "whyslow.h"
#include "work.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FOR_SECONDS(seconds) for (double until_ = thread_seconds() + (seconds); thread_seconds() < until_;)

static volatile uint32_t sink;

APART static void leaf(void) {
    CRUNCH(40000);
}

APART static void with_a_frame(void) {
    volatile char room[5000];
    room[sink % sizeof room] = 1;
    CRUNCH(20000);
    leaf();
    sink += (uint32_t)room[7];
}

APART static void with_a_growing_frame(size_t size) {
    memset(alloca(size), 0, size);
    __asm__ volatile("" : : "r"(alloca(size)) : "memory");
    with_a_frame();
    STAY();
}

APART static int compare(const void *one, const void *other) {
    with_a_growing_frame(100 + sink % 8);
    return *(const int *)one - *(const int *)other;
}

APART static void sorts(void) {
    int numbers[] = {3, 1, 2};
    qsort(numbers, 3, sizeof *numbers, compare);
    sink = (uint32_t)numbers[0];
}

APART static void on_signal(int number) {
    (void)number;
    FOR_SECONDS (0.15)
        leaf();
}

APART static void *beside(void *unused) {
    FOR_SECONDS (0.15)
        leaf();
    return unused;
}

APART __attribute__((noreturn)) static void never_returns(int count, ...) {
    va_list more;
    va_start(more, count);
    sink = va_arg(more, uint32_t);
    va_end(more);
    FOR_SECONDS (0.4)
        sorts();
    exit(0);
}

SCENE(shapes) {
    pthread_t thread;
    pthread_create(&thread, NULL, beside, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    never_returns(1, 2U);
}

APART static void rests(void) {
    usleep(40000);
    STAY();
}

APART static void asks_the_kernel(void) {
    FOR_SECONDS (0.03)
        for (int i = 0; i < 100; i++)
            syscall(SYS_getppid);
}

SCENE(stages) {
    for (int round = 0; round < 8; round++) {
        double start = seconds_by(CLOCK_MONOTONIC);
        {
            WHYSLOW_STAGE("rest");
            rests();
        }
        tell_truth("rest", seconds_by(CLOCK_MONOTONIC) - start);
        WHYSLOW_STAGE("ask");
        asks_the_kernel();
    }
}

/* A stop makes this call fail, unless the recorder mends it. */
SCENE(polls) {
    int poller = epoll_create1(0), failures = 0;
    FOR_SECONDS (0.3)
        failures += epoll_wait(poller, &(struct epoll_event){0}, 1, 1) < 0;
    printf("failures %d\n", failures);
}

static float weights[256];

APART static void weigh(void) {
    for (size_t i = 0; i < 256; i++)
        weights[i] = (float)((double)weights[i] * 0.7 + 0.1); /* promotes */
}

SCENE(floats) {
    FOR_SECONDS (0.6)
        for (int i = 0; i < 20; i++)
            weigh();
}

/* An emulator's samples never land on the load, so only the size tells, and a few replays may see under half
 * of it. */
enum { ROWS = 12288, COLUMNS = 2048 };
static uint32_t image[ROWS][COLUMNS];

APART static void walk_columns(size_t x) {
    for (size_t y = 0; y < ROWS; y++)
        image[y][x] += sink; /* walks */
}

SCENE(columns) {
    size_t x = 0;
    memset(image, 1, sizeof image);
    FOR_SECONDS (0.7)
        for (int i = 0; i < 16; i++)
            walk_columns(x = (x + 1) % COLUMNS);
}

typedef int32_t lanes __attribute__((vector_size(16)));

APART static void multiply_lanes(lanes *all, size_t count) {
    for (size_t i = 0; i < count; i++)
        all[i] = all[i] * all[i] + (all[i] >> 3);
}

SCENE(vectors) {
    static lanes all[512];
    FOR_SECONDS (0.4)
        for (int i = 0; i < 50; i++)
            multiply_lanes(all, 512);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"shapes", shapes},
                                          {"stages", stages},
                                          {"polls", polls},
                                          {"floats", floats},
                                          {"columns", columns},
                                          {"vectors", vectors},
                                          {NULL}};
    return play_scene(scenes, count, words);
}
