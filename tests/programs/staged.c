/* Marks its stages with whyslow.h, well and badly, and tells how long they took. */
#include "work.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define WHYSLOW_WARNINGS_
#include <whyslow.h>

static double wall(void) {
    return (double)whyslow_now_ns() / 1e9;
}

APART static void load_tables(void) {
    WORK(0.03);
}

APART static void decode_kernel(void) {
    WORK(0.003);
}

APART static void collect_garbage(void) {
    WORK(0.04);
}

APART static void blur_kernel(void) {
    WORK(0.002); /* the blur */
}

SCENE(pipeline) {
    double decode_s = 0, filter_s = 0, send_ms = 0;
    for (int frame = 0; frame < 80; frame++) {
        double start = wall();
        {
            WHYSLOW_STAGE("decode");
            if (frame < 4)
                load_tables();
            decode_kernel();
        }
        double middle = wall();
        {
            WHYSLOW_STAGE("filter");
            if (frame == 30 || frame == 60)
                collect_garbage();
            WHYSLOW_STAGE("blur");
            blur_kernel();
        }
        decode_s += middle - start;
        filter_s += wall() - middle;
        whyslow_tic("send");
        usleep(2000);
        send_ms += whyslow_toc();
        whyslow_frame();
    }
    tell_truth("decode", decode_s);
    tell_truth("filter", filter_s);
    tell_truth("send", send_ms / 1000);
}

/* Far more calls than can be stored, and each shorter than a sample's period. */
SCENE(brief) {
    long rounds = strtol(arguments[0], NULL, 10);
    double start = wall();
    for (long i = 0; i < rounds; i++) {
        WHYSLOW_STAGE("both");
        {
            WHYSLOW_STAGE("one");
            CRUNCH(100);
        }
        WHYSLOW_STAGE("three");
        CRUNCH(i % 8 ? 100 : 3000);
    }
    tell_truth("both", wall() - start);
}

// NOLINTNEXTLINE(misc-no-recursion)
APART static void descend(int depth) {
    WHYSLOW_STAGE("descend");
    if (depth)
        descend(depth - 1);
    else
        WORK(0.02);
    STAY();
}

SCENE(recursion) {
    double start = wall();
    for (int i = 0; i < 5; i++)
        descend(299);
    tell_truth("descend", wall() - start);
}

static void *mark_briefly(void *unused) {
    for (int i = 0; i < 10; i++) {
        WHYSLOW_STAGE("in a thread");
    }
    return unused;
}

static void *mark_together(void *barrier) {
    mark_briefly(NULL);
    pthread_barrier_wait(barrier);
    return NULL;
}

SCENE(threads) {
    pthread_t threads[100];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 100);
    for (int i = 0; i < 100; i++)
        pthread_create(&threads[i], NULL, mark_together, &barrier);
    for (int i = 0; i < 100; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 6000; i++) {
        pthread_create(threads, NULL, mark_briefly, NULL);
        pthread_join(*threads, NULL);
    }
}

SCENE(names) {
    static char huge[1 << 20];
    char name[32];
    whyslow_tic(NULL);
    whyslow_toc();
    whyslow_tic(memset(huge, 'x', sizeof huge - 1));
    whyslow_toc();
    whyslow_tic("\033[31m\"a;b\n\xff");
    whyslow_toc();
    for (int i = 0; i < 1000000; i++) {
        snprintf(name, sizeof name, "name %d", i < 30 ? i % 3 : i);
        WHYSLOW_STAGE(name);
    }
}

static jmp_buf way_out;

APART static void jump_out(void) {
    WHYSLOW_STAGE("jumped out of");
    longjmp(way_out, 1);
}

static ucontext_t coroutine, resumer;

static void travel(void) {
    {
        WHYSLOW_STAGE("travels");
        swapcontext(&coroutine, &resumer);
    }
    STAY();
}

static void *resume_coroutine(void *unused) {
    swapcontext(&resumer, &coroutine);
    return unused;
}

SCENE(mistakes) {
    pid_t parent = getpid();
    tell_truth("lone", whyslow_toc());
    {
        WHYSLOW_STAGE("around a jump");
        if (!setjmp(way_out))
            jump_out();
    }
    {
        WHYSLOW_STAGE("around a fork");
        if (fork())
            wait(NULL);
        else
            mark_briefly(NULL);
    }
    if (getpid() != parent)
        _exit(0);
    whyslow_tic("once forgotten");
    WORK(0.1);
    for (int i = 0; i < 5; i++) {
        whyslow_tic("once forgotten");
        WORK(0.004);
        whyslow_toc();
    }
    whyslow_tic("left open");
    WORK(0.1);
    for (int i = 0; i < 100; i++)
        whyslow_tic("too deep");
    for (int i = 0; i < 100; i++)
        whyslow_toc();
}

SCENE(migration) {
    static char stack[64 << 10];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &resumer;
    makecontext(&coroutine, travel, 0);
    resume_coroutine(NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, resume_coroutine, NULL);
    pthread_join(thread, NULL);
    WORK(0.2);
}

APART static void unwanted(void) {
    WORK(0.01);
    for (int i = 0; i < 1000; i++) {
        WHYSLOW_STAGE("tiny");
    }
}

APART static void wanted(void) {
    WORK(0.01);
    for (int i = 0; i < 1000; i++) {
        WHYSLOW_STAGE("tiny");
    }
}

SCENE(regions) {
    WHYSLOW_STAGE("all");
    whyslow_pause();
    for (int i = 0; i < 20; i++) {
        unwanted();
        whyslow_resume();
        TIMED(wanted);
        whyslow_pause();
    }
}

/* Until its input ends. */
static void *serve(void *unused) {
    WHYSLOW_STAGE("serving");
    for (;;) {
        WHYSLOW_STAGE("request");
        WORK(0.002);
    }
    return unused;
}

SCENE(serving) {
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        ;
}

/* As a stray pointer might. */
SCENE(scribbles) {
    uint64_t state = 1;
    for (int round = 0; round < 300; round++) {
        for (int i = 0; i < 300; i++) {
            WHYSLOW_STAGE(i % 2 ? "odd" : "even");
            CRUNCH((uint32_t)i % 7 * 500);
        }
        uint8_t *places[] = {(uint8_t *)whyslow_thread_1_.block, (uint8_t *)whyslow_thread_1_.block->ring,
                             (uint8_t *)&whyslow_thread_1_.shared->name_count,
                             (uint8_t *)whyslow_thread_1_.shared->names};
        for (int i = 0; i < 40; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            places[i % 4][(state >> 40) % (i % 8 < 4 ? 128 : 6000)] = (uint8_t)(state >> 32);
        }
    }
    puts("unharmed");
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"pipeline", pipeline},
                                          {"brief", brief},
                                          {"recursion", recursion},
                                          {"threads", threads},
                                          {"names", names},
                                          {"mistakes", mistakes},
                                          {"migration", migration},
                                          {"regions", regions},
                                          {"serving", serving},
                                          {"scribbles", scribbles},
                                          {0}};
    return play_scene(scenes, count, words);
}
