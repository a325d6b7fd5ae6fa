/* Meets each thread as it starts and as it ends. */
#include "agent/agent.h"
#include "agent/sampler.h"

#include <pthread.h>
#include <unistd.h>

enum { MOST_STARTING = 4096 };

struct starting_thread {
    bool is_taken;
    void *(*function)(void *);
    void *argument;
    size_t stack_size;
    pid_t creator;
};

static struct starting_thread starting[MOST_STARTING];
static pthread_key_t end_key;
static bool has_end_key;

static void on_thread_end(void *unused) {
    (void)unused;
    KEEP_ERRNO;
    sampler_stop_thread();
    if (agent.channel)
        agent_send_times(MESSAGE_THREAD_END);
}

void threads_start(void) {
    has_end_key = !pthread_key_create(&end_key, on_thread_end);
}

static __attribute__((noinline)) void greet(struct starting_thread *thread) {
    KEEP_ERRNO;
    struct starting_thread own = *thread;
    __atomic_store_n(&thread->is_taken, false, __ATOMIC_RELEASE);
    if (!agent.channel || pthread_setspecific(end_key, &agent))
        return;
    agent.has_named_addresses = true;
    agent_send(MESSAGE_THREAD_START, (uintptr_t)own.function, (uint64_t)own.creator);
    /* glibc keeps a thread's descriptor at the top of its stack. */
    sampler_start_thread((uintptr_t)pthread_self(), own.stack_size);
}

/* Ends with a jump, so that the thread's stack has no frame of ours. */
static void *run_thread(void *slot) {
    struct starting_thread *thread = slot;
    void *(*function)(void *) = thread->function, *argument = thread->argument;
    greet(thread);
    return function(argument);
}

static size_t stack_size_of(const pthread_attr_t *attributes) {
    size_t size = 0;
    pthread_attr_t usual;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attributes ? attributes : &usual, &size);
    pthread_attr_destroy(&usual);
    return size;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
INTERPOSES int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*function)(void *),
                              void *argument) {
    agent_start();
    struct starting_thread *thread =
        has_end_key && !(agent_tasks() & AGENT_DISMISSED) ? starting : starting + MOST_STARTING;
    while (thread < starting + MOST_STARTING &&
           __atomic_exchange_n(&thread->is_taken, true, __ATOMIC_ACQUIRE))
        thread++;
    if (thread == starting + MOST_STARTING)
        return NEXT(pthread_create)(handle, attributes, function, argument);
    *thread = (struct starting_thread){true, function, argument, stack_size_of(attributes), gettid()};
    int failure = NEXT(pthread_create)(handle, attributes, run_thread, thread);
    if (failure)
        __atomic_store_n(&thread->is_taken, false, __ATOMIC_RELEASE);
    return failure;
}
