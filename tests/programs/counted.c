/* Makes a known number of calls in the way that its first argument names. */
#include <dlfcn.h>
#include <immintrin.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <whyslow.h>

#ifdef __clang__
#define APART static __attribute__((noinline, used))
#else
#define APART static __attribute__((noipa))
#endif
#define UNCOUNTED __attribute__((no_instrument_function))

static volatile long sink;

APART void leaf(void) {
    sink++;
}

APART void call_leaf(long count) {
    while (count--)
        leaf(); /* calls leaf */
    sink++;
}

static inline __attribute__((always_inline)) void folded(void) {
    sink++;
}

APART long descend(int depth) { // NOLINT(misc-no-recursion)
    return depth ? descend(depth - 1) + sink : 0;
}

/* GCC makes a head and a part of this. */
int split(int value);
int split(int value) {
    if (__builtin_expect(value & 1, 1))
        return 0;
    for (int i = 0; i < value % 3; i++) {
        fprintf(stderr, "%.0d", (int)sink * 0);
        fprintf(stderr, "%.0s%.0s", "a", "b");
        fflush(stderr);
        sink += rand();
    }
    fflush(stdout);
    fprintf(stderr, "%.0d%.0d", 0, 0);
    return value;
}
int (*volatile split_pointer)(int) = split;

APART void plain(void) {
    call_leaf(1000);
    for (int i = 0; i < 70; i++)
        folded();
    for (int i = 0; i < 500; i++)
        split_pointer(i);
    sink += descend(40);
    leaf();
    sink += sink < 0 ? split((int)sink) + split((int)sink + 3) : 0;
}

APART void *work(void *count) {
    pthread_setname_np(pthread_self(), "worker");
    call_leaf(*(long *)count);
    return NULL;
}

APART void in_threads(long rounds, long count) {
    pthread_t threads[4];
    while (rounds--) {
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], NULL, work, &count);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}

APART void in_children(char *program) {
    call_leaf(5);
    for (int i = 0; i < 30; i++) {
        if (!fork()) {
            call_leaf(100);
            if (i % 3 == 0)
                execl(program, program, "plain", NULL);
            if (i % 3 == 1)
                raise(SIGKILL);
            _exit(0);
        }
        wait(NULL);
    }
    call_leaf(5);
    raise(SIGKILL);
}

APART void in_plugins(char **paths) {
    for (int i = 0; i < 200; i++) {
        void *plugin = dlopen(paths[i % 2], RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "enter"))(i % 2 ? 3 : 7);
        dlclose(plugin);
        leaf();
    }
}

static volatile long alarms;

APART void on_alarm(int number) {
    alarms += number == SIGALRM;
    call_leaf(10);
}

APART void under_signals(void) {
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    call_leaf(10000000);
    signal(SIGALRM, SIG_IGN);
    printf("truth alarms %ld\n", alarms);
}

APART double weigh(long a, long b, long c, long d, long e, long f, double g, double h) {
    sink++;
    return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f) + 7 * g + 8 * h;
}

APART __attribute__((target("avx"))) double last_lane(__m256d vector) {
    return vector[3];
}

APART __attribute__((target("avx"))) int keeps_vectors(void) {
    return last_lane(_mm256_set1_pd((double)sink)) == (double)sink;
}

APART void *keep_arguments(void *unused) {
    for (int i = 0; i < 3; i++)
        if (weigh(1, 2, 3, 4, 5, 6, 7, 8) != 204 || (__builtin_cpu_supports("avx") && !keeps_vectors()))
            abort();
    return unused;
}

UNCOUNTED static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

APART void two_milliseconds(void) {
    for (double end = cpu_seconds() + 0.002; cpu_seconds() < end;)
        for (int i = 0; i < 20000; i++)
            sink++;
}

APART void in_phases(void) {
    for (int i = 0; i < 100; i++)
        two_milliseconds();
    sleep(2);
    whyslow_tic("late");
    call_leaf(300);
    whyslow_toc();
    whyslow_pause();
    call_leaf(5000);
    whyslow_resume();
    call_leaf(20);
}

#ifdef OWN_HOOKS
UNCOUNTED void __cyg_profile_func_enter(void *function, void *site) {
    sink += function != site;
}
#endif

int main(int count, char **words) {
    const char *scene = count > 1 ? words[1] : "";
    if (!strcmp(scene, "plain"))
        plain();
    if (!strcmp(scene, "threads"))
        in_threads(strtol(words[2], NULL, 10), strtol(words[3], NULL, 10));
    if (!strcmp(scene, "children"))
        in_children(words[0]);
    if (!strcmp(scene, "plugins"))
        in_plugins(words + 2);
    if (!strcmp(scene, "signals"))
        under_signals();
    if (!strcmp(scene, "arguments"))
        keep_arguments(NULL);
    if (!strcmp(scene, "phases"))
        in_phases();
    if (!strcmp(scene, "unseen") && (_Fork() ? wait(NULL) < 0 : (call_leaf(9), 1)))
        _exit(0);
    if (!strcmp(scene, "busy")) {
        double start = cpu_seconds();
        call_leaf(strtol(words[2], NULL, 10));
        printf("%.1f ns a call\n", (cpu_seconds() - start) * 1e9 / strtod(words[2], NULL));
    }
    return 0;
}
