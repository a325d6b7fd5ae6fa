/* Marks its stages where they are hard to count, and tells the truth. With -DAS_PLUGIN it is a library. */
#include "work.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#if !defined(AS_HOST)
#include <whyslow.h>
#endif

#if defined(AS_PLUGIN)
void plugged(void);
void plugged(void) {
    WHYSLOW_STAGE("plugged");
}
#elif defined(AS_HOST)
static int count_mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    int count = 0;
    for (int letter; (letter = getc(maps)) != EOF;)
        count += letter == '\n';
    fclose(maps);
    return count;
}

int main(int count, char **words) {
    int before = 0;
    for (int i = 0; i < 200 && count > 1; i++) {
        void *plugin = dlopen(words[1], RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "plugged"))();
        dlclose(plugin);
        before = i ? before : count_mappings();
    }
    tell_truth("leaked", count_mappings() - before);
}
#else
static double wall(void) {
    return (double)whyslow_now_ns() / 1e9;
}

static double run_shared(const char *parent, int calls, uint32_t steps) {
    double start = wall();
    WHYSLOW_STAGE(parent);
    for (int i = 0; i < calls; i++) {
        WHYSLOW_STAGE("shared");
        CRUNCH(steps);
    }
    return wall() - start;
}

SCENE(two_parents) {
    double first_s = 0, second_s = 0;
    for (int i = 0; i < 100; i++) {
        first_s += run_shared("first", 6000, 400);
        second_s += run_shared("second", 4000, 200);
    }
    tell_truth("first", first_s);
    tell_truth("second", second_s);
}

/* Its calls take up a small part of the time between two tallies. */
SCENE(burst) {
    usleep(20000);
    run_shared("burst", 300000, 200);
    usleep(150000);
}

SCENE(long_warm_up) {
    run_shared("cold", 3000, 30000);
    run_shared("warm", 600000, 300);
}

static void *make_frames(void *unused) {
    for (int i = 0; i < 20; i++) {
        usleep(2000);
        whyslow_frame();
    }
    return unused;
}

/* Four threads, one after the other and then all at once if there is an argument. */
SCENE(frames) {
    pthread_t threads[4];
    double start = wall();
    for (int i = 0; i < 4; i++) {
        pthread_create(&threads[i], NULL, make_frames, NULL);
        if (!arguments[0])
            pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < 4 && arguments[0]; i++)
        pthread_join(threads[i], NULL);
    tell_truth("rate", 80 / (wall() - start));
}

// NOLINTNEXTLINE(misc-no-recursion)
APART static void branch(int depth) {
    WHYSLOW_STAGE("branch");
    for (int i = 0; i < 2 && depth; i++)
        branch(depth - 1);
    CRUNCH(100);
}

SCENE(tree) {
    double start = wall();
    for (int i = 0; i < 70000; i++)
        branch(4);
    tell_truth("branch", wall() - start);
}

static pthread_barrier_t all_started;

static void *mark_once(void *unused) {
    WHYSLOW_STAGE("as nobody");
    pthread_barrier_wait(&all_started);
    return unused;
}

/* With more threads than the first mapping has blocks for. */
SCENE(as_nobody) {
    pthread_t threads[20];
    if (setgid(65534) || setuid(65534))
        exit(1);
    pthread_barrier_init(&all_started, NULL, 20);
    for (int i = 0; i < 20; i++)
        pthread_create(&threads[i], NULL, mark_once, NULL);
    for (int i = 0; i < 20; i++)
        pthread_join(threads[i], NULL);
}

static void *keep_busy(void *unused) {
    WORK(10);
    return unused;
}

/* With an argument, beside a busy thread. */
SCENE(toggles) {
    pthread_t thread;
    if (arguments[0])
        pthread_create(&thread, NULL, keep_busy, NULL);
    whyslow_pause();
    for (int i = 0; i < 300; i++) {
        whyslow_resume();
        CRUNCH(200000);
        whyslow_pause();
    }
}

static volatile long handled;

static void on_alarm(int number) {
    (void)number;
    whyslow_tic("handler");
    {
        WHYSLOW_STAGE("both");
        CRUNCH(1500);
    }
    handled++;
    whyslow_toc();
}

SCENE(signals) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 40}, {0, 40}}, NULL);
    for (int i = 0; i < 150000; i++) {
        whyslow_tic("loop");
        {
            WHYSLOW_STAGE("both");
            CRUNCH(i % 2 ? 1500 : 1);
        }
        whyslow_toc();
    }
    signal(SIGALRM, SIG_IGN);
    tell_truth("handler", (double)handled);
    whyslow_toc();
}

SCENE(executes) {
    WHYSLOW_STAGE("before exec");
    usleep(30000);
    execlp("sleep", "sleep", "0.3", NULL);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"two-parents", two_parents},
                                          {"burst", burst},
                                          {"long-warm-up", long_warm_up},
                                          {"frames", frames},
                                          {"tree", tree},
                                          {"as-nobody", as_nobody},
                                          {"toggles", toggles},
                                          {"signals", signals},
                                          {"executes", executes},
                                          {0}};
    return play_scene(scenes, count, words);
}
#endif
