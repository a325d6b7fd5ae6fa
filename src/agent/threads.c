/* Meets each thread as it starts and as it ends. */
#include "agent/agent.h"
#include "agent/sampler.h"
#include "base/clock.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_STARTING = 4096 };

struct starting_thread {
    bool is_taken;
    pid_t creator;
    void *(*function)(void *);
    void *argument;
    size_t stack_size;
    uint64_t created_at_ns;
    char *handler_stack;
};

static struct starting_thread starting[MOST_STARTING];
static PER_THREAD uint64_t created_at_ns;
static pthread_key_t end_key;
static bool has_end_key;

static void on_thread_end(void *unused) {
    (void)unused;
    KEEP_ERRNO;
    if (!agent.channel)
        return;
    sampler_stop_thread();
    /* If it never blocked, the rest of its life was a wait for a CPU, and that saves a slow look into /proc.
     */
    struct rusage usage;
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!getrusage(RUSAGE_THREAD, &usage) && !usage.ru_nvcsw && created_at_ns)
        agent_send(MESSAGE_THREAD_END, cpu_ns, elapsed_ns(created_at_ns + cpu_ns, now_ns()));
    else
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
    created_at_ns = own.created_at_ns;
    agent.has_named_addresses = true;
    agent_send(MESSAGE_THREAD_START, (uintptr_t)own.function, (uint64_t)own.creator);
    /* glibc keeps a thread's descriptor at the top of its stack. */
    sampler_start_thread(own.handler_stack, (uintptr_t)pthread_self(), own.stack_size);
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
    *thread = (struct starting_thread){
        true, gettid(), function, argument, stack_size_of(attributes), .handler_stack = sampler_take_stack()};
    thread->created_at_ns = now_ns();
    int failure = NEXT(pthread_create)(handle, attributes, run_thread, thread);
    if (failure) {
        sampler_return_stack(thread->handler_stack);
        __atomic_store_n(&thread->is_taken, false, __ATOMIC_RELEASE);
    }
    return failure;
}
