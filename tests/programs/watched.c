/* Programs to look at in the page: one that runs until it is told to end, and some that strain a viewer. */
#include "work.h"

#include <pthread.h>
#include <unistd.h>
#include <whyslow.h>

APART static void by_day(void) {
    WORK(0.004);
}

APART static void by_night(void) {
    WORK(0.004);
}

/* At most 25 frames a second, until there is a file "quit". A file "night" changes its work. */
SCENE(camera) {
    int frames = 0;
    for (; frames < 3000 && access("quit", F_OK); frames++) {
        double due = seconds_by(CLOCK_MONOTONIC) + 0.04;
        whyslow_tic("develop");
        (access("night", F_OK) ? by_day : by_night)();
        whyslow_toc();
        double left = due - seconds_by(CLOCK_MONOTONIC);
        usleep(left > 0 ? (unsigned)(left * 1e6) : 0);
        whyslow_frame();
    }
    tell_truth("frames", frames);
    exit(3);
}

void marked_up(void) __asm__("\"</script><img src=x onerror=alert(1)>\"");
APART void marked_up(void) {
    WORK(0.1); /* </script><script>alert(2)</script><!-- <b id="injected"> */
}

SCENE(markup) {
    pthread_setname_np(pthread_self(), "<b>bold</b>");
    for (int i = 0; i < 2; i++) {
        WHYSLOW_STAGE("</script><svg onload=alert(3)>\xff");
        marked_up();
    }
}

static void pong(int depth);

// NOLINTNEXTLINE(misc-no-recursion)
APART static void ping(int depth) {
    if (depth)
        pong(depth - 1);
    else
        by_night();
    STAY();
}

// NOLINTNEXTLINE(misc-no-recursion)
APART static void pong(int depth) {
    ping(depth - 1);
    STAY();
}

SCENE(deep) {
    for (int i = 0; i < 25; i++)
        ping(10000);
}

static void *join_crowd(void *barrier) {
    CRUNCH(200000);
    pthread_barrier_wait(barrier);
    return NULL;
}

SCENE(crowd) {
    static pthread_t threads[1000];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 1000);
    for (int i = 0; i < 1000; i++)
        pthread_create(&threads[i], NULL, join_crowd, &barrier);
    for (int i = 0; i < 1000; i++)
        pthread_join(threads[i], NULL);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {
        {"camera", camera}, {"markup", markup}, {"deep", deep}, {"crowd", crowd}, {0}};
    return play_scene(scenes, count, words);
}
