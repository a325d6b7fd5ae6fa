/* Threads that work for a stage, or only seem to, and tells how much CPU time each kind of work took. */
#include "work.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <unistd.h>
#include <whyslow.h>

enum { ROUNDS = 60, QUEUE_SIZE = 8 };

struct task {
    double seconds, spent_s;
    bool is_marked;
    sem_t done;
};

static struct task *queue[QUEUE_SIZE];
static unsigned queued, taken;
static sem_t has_task;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile bool is_over;

APART static double kernel(double seconds) {
    double start = thread_seconds();
    WORK(seconds);
    return thread_seconds() - start;
}

APART static void chores(void) {
    WORK(0.001);
}

static void *serve(void *unused) {
    while (!sem_wait(&has_task)) {
        pthread_mutex_lock(&queue_lock);
        struct task *task = queue[taken++ % QUEUE_SIZE];
        pthread_mutex_unlock(&queue_lock);
        if (task->is_marked)
            whyslow_tic("job");
        task->spent_s += kernel(task->seconds);
        if (task->is_marked)
            whyslow_toc();
        sem_post(&task->done);
    }
    return unused;
}

static pthread_t start(void *(*function)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, argument);
    return thread;
}

static void submit(struct task *task) {
    pthread_mutex_lock(&queue_lock);
    queue[queued++ % QUEUE_SIZE] = task;
    pthread_mutex_unlock(&queue_lock);
    sem_post(&has_task);
}

static void run_in_stage(const char *name, struct task *task) {
    WHYSLOW_STAGE(name);
    submit(task);
    sem_wait(&task->done);
}

static void *do_chores(void *rests) {
    while (!is_over) {
        chores();
        if (rests)
            usleep(2000);
    }
    return NULL;
}

/* The main thread waits for its worker all the time. The other thread "rests" or "toils". */
SCENE(background) {
    struct task task = {0.005};
    start(serve, NULL);
    start(do_chores, strcmp(arguments[0], "rests") ? NULL : &task);
    for (int i = 0; i < ROUNDS; i++)
        run_in_stage("request", &task);
    tell_truth("request", task.spent_s);
}

static void *run_kernel(void *unused) {
    while (!is_over)
        kernel(0.001);
    return unused;
}

SCENE(same_function) {
    start(run_kernel, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        WHYSLOW_STAGE("compute");
        kernel(0.004);
    }
}

SCENE(ahead) {
    struct task task = {0.006};
    start(serve, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        {
            WHYSLOW_STAGE("submit");
            submit(&task);
        }
        {
            WHYSLOW_STAGE("meanwhile");
            usleep(900);
        }
        {
            WHYSLOW_STAGE("collect");
            sem_wait(&task.done);
        }
        WHYSLOW_STAGE("use");
        usleep(4000);
    }
}

static void *run_once(void *unused) {
    kernel(0.005);
    return unused;
}

SCENE(joined_later) {
    for (int i = 0; i < ROUNDS; i++) {
        whyslow_tic("submit");
        pthread_t thread = start(run_once, NULL);
        whyslow_toc();
        WHYSLOW_STAGE("collect");
        pthread_join(thread, NULL);
    }
}

/* With an argument, the main thread also has work of its own. */
SCENE(marked_jobs) {
    struct task tasks[] = {{0.003, .is_marked = true}, {0.003, .is_marked = true}};
    start(serve, NULL);
    start(serve, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        if (arguments[0])
            chores();
        WHYSLOW_STAGE("request");
        submit(&tasks[0]);
        submit(&tasks[1]);
        sem_wait(&tasks[0].done);
        sem_wait(&tasks[1].done);
    }
    tell_truth("request", tasks[0].spent_s + tasks[1].spent_s);
}

static void *produce(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        whyslow_tic("produce");
        kernel(0.004);
        whyslow_toc();
        sem_post(&has_task);
    }
    return unused;
}

SCENE(producer) {
    start(produce, NULL);
    for (int i = 0; i < ROUNDS; i++) {
        WHYSLOW_STAGE("consume");
        sem_wait(&has_task);
    }
}

static void *submit_light(void *task) {
    while (!is_over)
        run_in_stage("light", task);
    return NULL;
}

SCENE(two_submitters) {
    struct task heavy = {0.004}, light = {0.001};
    start(serve, NULL);
    pthread_t other = start(submit_light, &light);
    for (int i = 0; i < ROUNDS; i++)
        run_in_stage("heavy", &heavy);
    is_over = true;
    pthread_join(other, NULL);
    tell_truth("heavy", heavy.spent_s);
    tell_truth("light", light.spent_s);
}

int main(int count, char **words) {
    static const struct scene scenes[] = {{"background", background},
                                          {"same-function", same_function},
                                          {"ahead", ahead},
                                          {"joined-later", joined_later},
                                          {"marked-jobs", marked_jobs},
                                          {"producer", producer},
                                          {"two-submitters", two_submitters},
                                          {0}};
    sem_init(&has_task, 0, 0);
    _exit(play_scene(scenes, count, words));
}
