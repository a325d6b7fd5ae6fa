/* Loops whose addresses and counts are known, to hold replays against. */
#include "work.h"

#include <pthread.h>
#include <stdatomic.h>

enum { SIDE = 1024, NODES = 1 << 16, KEYS = 4096 };

#define FOR_A_WHILE for (double until_ = thread_seconds() + 0.1; thread_seconds() < until_;)

static int grid[SIDE][SIDE];

APART static void update(int row, int column) {
    grid[row][column]++; /* update */
}

APART static void update_both_ways(int i) {
    for (int j = 0; j < SIDE; j++) {
        update(i, j); /* along */
        update(j, i); /* down */
        STAY();
    }
}

SCENE(call_sites) {
    printf("%p\n", (void *)grid);
    FOR_A_WHILE
    for (int i = 0; i < SIDE; i++)
        update_both_ways(i);
}

struct image {
    char *pixels;
    size_t step;
};

APART static int pixel_at(const struct image *image, size_t y, size_t x) {
    return image->pixels[y * image->step + x]; /* pixel */
}

SCENE(heap_step) {
    struct image *image = malloc(sizeof *image);
    image->step = strtoul(arguments[0], NULL, 10);
    image->pixels = memset(malloc(SIDE * image->step), 1, SIDE * image->step);
    FOR_A_WHILE
    for (size_t x = 0; x < image->step; x++)
        for (size_t y = 0; y < SIDE; y++)
            pixel_at(image, y, x);
}

APART static int look_up(const int *table, const int *keys) {
    int sum = 0;
    for (int i = 0; i < KEYS; i++) {
        int key = keys[i]; /* key */
        STAY();
        sum += table[key]; /* entry */
    }
    return sum;
}

SCENE(keyed) {
    static int keys[KEYS];
    for (int i = 0; i < KEYS; i++)
        keys[i] = (int)(random() % SIDE * SIDE);
    memset(grid, 1, sizeof grid);
    FOR_A_WHILE
    for (int i = 0; i < 100; i++)
        look_up(grid[0], keys);
}

APART static void **chase(void **node) {
    for (int i = 0; i < NODES; i++)
        node = *node; /* next */
    return node;
}

SCENE(linked) {
    static void *nodes[NODES];
    for (size_t i = 0; i < NODES; i++) /* one cycle through them all */
        nodes[i] = &nodes[(i * 20021 + 12345) % NODES];
    FOR_A_WHILE
    chase(nodes);
}

APART static void count_unevenly(volatile int *counters) {
    for (unsigned i = 0; i < 100000; i++) {
        counters[0]++; /* always */
        if (i % 4 == 0)
            counters[1]++; /* quarter */
        for (volatile int j = 0; j < 3; j++)
            counters[2]++; /* thrice */
    }
}

SCENE(uneven) {
    FOR_A_WHILE
    count_unevenly(grid[0]);
}

static atomic_int is_done;

static void *waits_plainly(void *nothing) {
    while (!is_done) /* plain */
        continue;
    return nothing;
}

static void *waits_pausing(void *nothing) {
    while (!is_done)
        __builtin_ia32_pause(); /* pausing */
    return nothing;
}

/* It polls too, but has work to do. */
static void *works(void *nothing) {
    for (unsigned value = 1; !is_done; value = value * 69069 + 1) /* working */
        __asm__ volatile("" : "+r"(value));
    return nothing;
}

SCENE(polls) {
    void *(*function)(void *) = !strcmp(arguments[0], "plain")     ? waits_plainly
                                : !strcmp(arguments[0], "pausing") ? waits_pausing
                                                                   : works;
    pthread_t thread;
    clockid_t clock;
    pthread_create(&thread, NULL, function, NULL);
    pthread_getcpuclockid(thread, &clock);
    while (seconds_by(clock) < 0.1)
        nanosleep(&(struct timespec){0, 10000000}, NULL);
    is_done = 1;
    pthread_join(thread, NULL);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"call-sites", call_sites},
                                          {"heap-step", heap_step},
                                          {"keyed", keyed},
                                          {"linked", linked},
                                          {"uneven", uneven},
                                          {"polls", polls},
                                          {0}};
    return play_scene(scenes, count, words);
}
