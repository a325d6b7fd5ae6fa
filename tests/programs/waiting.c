/* Waits in each way, and tells how long. */
#include "work.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WALL_TIMED(function, ...)                                                                            \
    do {                                                                                                     \
        double start_ = seconds_by(CLOCK_MONOTONIC);                                                         \
        function(__VA_ARGS__);                                                                               \
        tell_truth(#function, seconds_by(CLOCK_MONOTONIC) - start_);                                         \
    } while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

static void *partner(void *unused) {
    pthread_mutex_lock(&lock);
    usleep(300000);
    pthread_mutex_unlock(&lock);
    usleep(120000);
    close(ends[1]);
    usleep(150000);
    return unused;
}

APART static void computes(void) {
    WORK(0.1);
}

APART static void sleeps(void) {
    usleep(100000); /* the sleep */
    STAY();
}

APART static void locks(void) {
    pthread_mutex_lock(&lock);
    STAY();
}

APART static void reads_pipe(void) {
    char byte;
    if (read(ends[0], &byte, 1))
        abort();
}

APART static void joins(pthread_t thread) {
    pthread_join(thread, NULL);
    STAY();
}

APART static void awaits_child(void) {
    if (!fork()) {
        usleep(100000);
        tell_truth("awaits_child", 0.1); /* its stack has this function too */
        _exit(0);
    }
    wait(NULL);
    STAY();
}

APART static void in_kernel(void) {
    static char zeroes[64 << 10];
    int fd = open("/dev/zero", O_RDONLY);
    for (double until = thread_seconds() + 0.25; thread_seconds() < until;)
        for (int i = 0; i < 100; i++)
            if (read(fd, zeroes, sizeof zeroes) < 0)
                abort();
}

SCENE(every_kind) {
    pthread_t thread;
    if (pipe(ends) || pthread_create(&thread, NULL, partner, NULL))
        abort();
    WALL_TIMED(sleeps);
    WALL_TIMED(locks);
    WALL_TIMED(reads_pipe);
    WALL_TIMED(joins, thread);
    WALL_TIMED(awaits_child);
    WALL_TIMED(computes);
    WALL_TIMED(in_kernel);
}

APART static void short_nap(void) {
    usleep(150);
    STAY();
}

APART static void long_nap(void) {
    usleep(700);
    STAY();
}

SCENE(brief_waits) {
    double short_s = 0, long_s = 0;
    for (int i = 0; i < 900; i++) {
        CRUNCH(200000);
        double start = seconds_by(CLOCK_MONOTONIC);
        short_nap();
        double middle = seconds_by(CLOCK_MONOTONIC);
        long_nap();
        short_s += middle - start;
        long_s += seconds_by(CLOCK_MONOTONIC) - middle;
    }
    tell_truth("short_nap", short_s);
    tell_truth("long_nap", long_s);
}

APART static void crowded(void) {
    WORK(0.15);
}

static void *in_crowd(void *unused) {
    WALL_TIMED(crowded);
    return unused;
}

/* On one CPU, first alone and then among others. */
SCENE(crowd) {
    pthread_t threads[3];
    WALL_TIMED(computes);
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, in_crowd, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

APART static void syncs(int fd) {
    static char block[64 << 10];
    for (double until = seconds_by(CLOCK_MONOTONIC) + 0.3; seconds_by(CLOCK_MONOTONIC) < until;)
        if (pwrite(fd, block, sizeof block, 0) < 0 || fsync(fd))
            abort();
}

APART static void pages_in(int fd) {
    for (double until = seconds_by(CLOCK_MONOTONIC) + 0.3; seconds_by(CLOCK_MONOTONIC) < until;) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        char *mapped = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
        (void)*(volatile char *)mapped;
        munmap(mapped, 4096);
    }
}

SCENE(disk) {
    int fd = open(arguments[0], O_RDWR | O_CREAT, 0600);
    WALL_TIMED(syncs, fd);
    WALL_TIMED(pages_in, fd);
}

APART static void touches(size_t pages) {
    char *memory = mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * 4096, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < pages; page++)
        ((volatile char *)memory)[page * 4096] = 1;
}

SCENE(memory) {
    TIMED(touches, 50000);
    TIMED(computes);
    usleep(400000);
}

static void *busy_until_told(void *unused) {
    for (;;)
        computes();
    return unused;
}

/* Until its input ends. */
SCENE(serving) {
    pthread_t thread;
    pthread_create(&thread, NULL, busy_until_told, NULL);
    puts("ready");
    fflush(stdout);
    ends[0] = STDIN_FILENO;
    reads_pipe();
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"every-kind", every_kind},
                                          {"brief-waits", brief_waits},
                                          {"crowd", crowd},
                                          {"disk", disk},
                                          {"memory", memory},
                                          {"serving", serving},
                                          {0}};
    return play_scene(scenes, count, words);
}
