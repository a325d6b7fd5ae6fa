/* Each scene is slow for one known reason, or only looks as if it were. */
#include "work.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>
#include <whyslow.h>

#define FOR_SECONDS(seconds) for (double until = thread_seconds() + (seconds); thread_seconds() < until;)
#define USE(value) __asm__ volatile("" : : "g"(value) : "memory")
typedef float vector __attribute__((vector_size(16)));

/* The set-up's page faults are no part of the scene. */
static void *prepared(size_t size) {
    whyslow_pause();
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    whyslow_resume();
    return bytes;
}

static void on_threads(size_t count, void *(*work)(void *)) {
    pthread_t threads[64];
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, i ? threads : NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

APART static void bump(int *cells, size_t side, size_t row, size_t column) {
    cells[row * side + column]++; /* bump */
}

SCENE(grid) {
    size_t side = strtoul(arguments[0], NULL, 10), i = 0;
    int *cells = prepared(side * side * sizeof *cells);
    WHYSLOW_STAGE("both ways");
    FOR_SECONDS (0.5)
        for (size_t round = 0; round < 200000 / side; round++, i = (i + 17) % side) {
            for (size_t j = 0; j < side; j++) {
                bump(cells, side, i, j); /* by row */
                bump(cells, side, j, i); /* by column */
            }
        }
}

APART static float sum_scattered(const float *table, uint32_t mask, float bias) {
    static uint32_t key;
    float sum = 0;
    for (int i = 0; i < 50000; i++) {
        key = key * 69069 + 1 + (sum > 1e30F);
        float value = table[key >> 4 & mask]; /* load */
        value = bias - value * value;         /* arithmetic */
        sum = 0.5F * sum + value;
    }
    return sum;
}

APART static uint32_t chain_scattered(const uint32_t *table, uint32_t mask) {
    static uint32_t state;
    uint32_t key = state;
    for (int i = 0; i < 50000; i++) {
        key = key * 69069 + 1;
        uint32_t entry = table[key >> 4 & mask]; /* folded load */
        key += entry;
    }
    return state = key;
}

SCENE(scattered) {
    uint32_t count = 1U << strtoul(arguments[0], NULL, 10);
    void *table = prepared(count * sizeof(float));
    FOR_SECONDS (0.5)
        USE(arguments[1] ? chain_scattered(table, count - 1)
                         : (uint32_t)(sum_scattered(table, count - 1, 1) > 0));
}

APART static void scale(vector *to, const vector *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i] * 3 + 1;
}

SCENE(stream) {
    size_t count = strtoul(arguments[0], NULL, 10) / sizeof(vector);
    vector *both = prepared(2 * count * sizeof *both);
    FOR_SECONDS (0.5)
        for (size_t done = 0; done < 1000000; done += count)
            scale(both + count, both, count);
}

SCENE(crunch) {
    WORK(0.4);
}

SCENE(remainders) {
    volatile uint64_t divisor = 1000003;
    uint64_t value = 1;
    FOR_SECONDS (0.5)
        for (int i = 0; i < 100000; i++)
            value = (value << 40 | 7) % divisor; /* remainder */
    USE(value);
}

SCENE(powers) {
    FOR_SECONDS (0.5)
        for (int i = 0; i < 10000; i++)
            USE(pow(i, 0.4545) > 1); /* power */
}

SCENE(copies) {
    char *both = prepared(2 << 20);
    FOR_SECONDS (0.5) {
        memcpy(both, both + (1 << 20), 1 << 20); /* copy */
        USE(both);
    }
}

SCENE(allocations) {
    FOR_SECONDS (0.5)
        for (size_t i = 0; i < 10000; i++) {
            void *block = malloc(2000 + i % 500);
            USE(block);
            free(block);
        }
}

SCENE(faults) {
    enum { SIZE = 8 << 20 };
    FOR_SECONDS (0.5) {
        char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, SIZE, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < SIZE; at += 4096)
            pages[at] = 1; /* touch */
        munmap(pages, SIZE);
    }
}

SCENE(mapped) {
    int fd = open("/proc/self/exe", O_RDONLY);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    FOR_SECONDS (0.5) {
        const volatile char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
        for (size_t at = 0; at < size; at += 4096)
            (void)pages[at];
        munmap((void *)pages, size);
    }
}

SCENE(small_reads) {
    int fd = open("/dev/zero", O_RDONLY);
    char bytes[3];
    FOR_SECONDS (0.5)
        for (int i = 0; i < 1000; i++)
            USE(read(fd, bytes, sizeof bytes)); /* read */
}

SCENE(naps) {
    for (int i = 0; i < 20; i++) {
        WORK(0.003);
        usleep(20000); /* nap */
    }
}

SCENE(awaits_input) {
    USE(getchar()); /* input */
}

static void *tick(void *unused) {
    while (!usleep(5000))
        continue;
    return unused;
}

static void *await_jobs(void *unused) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    while (!pthread_cond_wait(&has_job, &lock))
        continue;
    return unused;
}

SCENE(idle_helpers) {
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, i ? await_jobs : tick, NULL);
    WORK(0.4);
}

static void *work_in_lock(void *unused) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 12; i++) {
        pthread_mutex_lock(&lock); /* lock */
        WORK(0.02);
        pthread_mutex_unlock(&lock);
        WORK(0.001);
    }
    return unused;
}

static void *poll_flag(void *is_second) {
    static atomic_int is_ready;
    while (is_second && !is_ready) /* poll */
        continue;
    if (!is_second && !usleep(500000))
        is_ready = 1;
    return NULL;
}

static void *do_share(void *is_second) {
    WORK(is_second ? 0.1 : 0.6);
    return NULL;
}

static void *do_a_little(void *unused) {
    WORK(0.04);
    return unused;
}

static size_t spacing;

static void *count_up(void *is_second) {
    static _Alignas(256) atomic_long counters[64];
    atomic_long *own = &counters[is_second ? spacing : 0];
    cpu_set_t allowed; /* the first thread takes the first CPU, and the second any other */
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && !seen++ == (is_second != NULL))
            CPU_CLR(cpu, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
    FOR_SECONDS (0.5)
        for (int i = 0; i < 10000; i++)
            atomic_fetch_add(own, 1); /* count */
    return NULL;
}

SCENE(locks) {
    on_threads(2, work_in_lock);
}

SCENE(spins) {
    on_threads(2, poll_flag);
}

SCENE(uneven) {
    on_threads(2, do_share);
}

SCENE(crowded) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    on_threads(14, do_a_little);
}

SCENE(counters) {
    spacing = strtoul(arguments[0], NULL, 10);
    on_threads(2, count_up);
}

SCENE(cold_start) {
    for (int call = 0; call < 30; call++) {
        WHYSLOW_STAGE("infer");
        WORK(call ? 0.003 : 0.3);
    }
}

APART static unsigned mix(unsigned sum) {
    return 31 * sum + 7;
}

APART static unsigned checksum(const unsigned char *bytes, size_t count) {
    unsigned sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (i % 4)
            sum += bytes[i]; /* mostly */
        else
            sum = mix(sum); /* sometimes */
    }
    return sum;
}

SCENE(checksums) {
    static unsigned char bytes[20000];
    FOR_SECONDS (0.5)
        USE(checksum(bytes, sizeof bytes));
}

int main(int count, char **words) {
#define ROW(name)                                                                                            \
    { #name, name }
    static const struct scene scenes[] = {ROW(grid),         ROW(scattered),
                                          ROW(stream),       ROW(crunch),
                                          ROW(remainders),   ROW(powers),
                                          ROW(copies),       ROW(allocations),
                                          ROW(faults),       ROW(small_reads),
                                          ROW(naps),         ROW(awaits_input),
                                          ROW(idle_helpers), ROW(locks),
                                          ROW(spins),        ROW(uneven),
                                          ROW(crowded),      ROW(counters),
                                          ROW(cold_start),   ROW(checksums),
                                          ROW(mapped),       {0}};
    return play_scene(scenes, count, words);
}
