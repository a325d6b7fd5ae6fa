/* One thread, with stacks of every awkward shape. */
#include "work.h"

#include <alloca.h>
#include <fcntl.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

APART static void large(void) {
    WORK(0.24); /* large's line */
}

APART static void small(void) {
    WORK(0.12);
}

SCENE(shares) {
    TIMED(large);
    TIMED(small);
}

INLINE void inner(void) {
    WORK(0.15);
}

INLINE void outer(void) {
    TIMED(inner); /* inner's call */
    WORK(0.1);
}

SCENE(inlined) {
    TIMED(outer);
}

APART static void descend(long depth) { // NOLINT(misc-no-recursion)
    if (depth)
        descend(depth - 1);
    else
        WORK(0.6);
    STAY();
}

SCENE(deep) {
    TIMED(descend, strtol(arguments[0], NULL, 10));
}

static size_t turning_frame_size = 100000;
static int touches_frames = 1;

APART static void with_frame_of(size_t size, void (*leaf)(void)) {
    char *frame = alloca(size);
    memset(frame, 1, touches_frames ? size : 1);
    __asm__ volatile("" ::"r"(frame) : "memory");
    leaf();
    STAY();
}

APART static void under_big_frame(void) {
    WORK(0.6);
}

SCENE(big_frame) {
    TIMED(with_frame_of, 300000, under_big_frame);
}

static uint32_t crunch_steps;

#define SIDE(side)                                                                                           \
    APART static void side##_leaf(void) {                                                                    \
        CRUNCH(crunch_steps);                                                                                \
    }                                                                                                        \
    APART static void side##_root(void) {                                                                    \
        with_frame_of(turning_frame_size, side##_leaf);                                                      \
        STAY();                                                                                              \
    }
SIDE(left)
SIDE(right)

/* Two callers take turns above a frame that is too large to copy. */
SCENE(turns) {
    crunch_steps = (uint32_t)strtol(arguments[0], NULL, 10);
    while (thread_seconds() < 0.6) {
        left_root();
        right_root();
    }
}

/* The same above a frame that fits the copy, but whose pages are never touched. */
SCENE(sparse) {
    turning_frame_size = 40000;
    touches_frames = 0;
    turns(arguments);
}

APART static void handler(int number) {
    (void)number;
    WORK(0.15);
}

APART static void interrupted(int flags) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    STAY();
}

SCENE(signals) {
    TIMED(interrupted, 0);
}

SCENE(alternate_stack) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    TIMED(interrupted, SA_ONSTACK);
}

SCENE(coroutine) {
    static char stack[1 << 16];
    static ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, large, 0);
    swapcontext(&here, &there);
}

APART static void first_fifth(double until) {
    while (seconds_by(CLOCK_MONOTONIC) < until)
        CRUNCH(500);
}

APART static void rest_of_frame(double until) {
    while (seconds_by(CLOCK_MONOTONIC) < until)
        CRUNCH(500);
}

/* A loop at exactly 1 kHz, with which a round sampling rate would fall into step. */
SCENE(frames) {
    double start = seconds_by(CLOCK_MONOTONIC);
    for (int frame = 0; frame < 1000; frame++) {
        first_fifth(start + (frame + 0.2) / 1000);
        rest_of_frame(start + (frame + 1.0) / 1000);
    }
}

APART static void watch_the_clock(void) {
    for (double until = thread_seconds() + 0.2; thread_seconds() < until;)
        for (int i = 0; i < 5000; i++)
            seconds_by(CLOCK_MONOTONIC);
}

SCENE(vdso) {
    TIMED(watch_the_clock);
}

APART static void in_kernel(void) {
    static char zeroes[8 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (double until = thread_seconds() + 0.25; thread_seconds() < until;)
        if (read(fd, zeroes, sizeof zeroes) < 0)
            abort();
    close(fd);
}

SCENE(kernel) {
    TIMED(large);
    TIMED(in_kernel);
}

SCENE(endless) {
    TIMED(large);
    for (;;)
        small();
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"shares", shares},       {"inlined", inlined},
                                          {"deep", deep},           {"big-frame", big_frame},
                                          {"turns", turns},         {"sparse", sparse},
                                          {"signals", signals},     {"alternate-stack", alternate_stack},
                                          {"coroutine", coroutine}, {"frames", frames},
                                          {"vdso", vdso},           {"kernel", kernel},
                                          {"endless", endless},     {0}};
    return play_scene(scenes, count, words);
}
